# shellcheck shell=bash
# A browser uses the login page, and real ssh and git judge the credentials that the vault delivers.
install_debian_packages chromium chromium-driver openssh-client openssh-server git
