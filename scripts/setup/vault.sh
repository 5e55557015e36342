# shellcheck shell=bash
# A browser uses the login page, also behind a TLS proxy, and real ssh and git judge the credentials that the vault delivers.
install_debian_packages chromium chromium-driver openssh-client openssh-server git haproxy openssl
