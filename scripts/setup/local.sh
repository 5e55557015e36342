# shellcheck shell=bash
# The local mode, and the machine's programs that its tests run in a sandbox.
install_debian_packages bubblewrap busybox-static chromium git maven python3-pip python3-venv unzip
command -v npm >/dev/null || install_debian_packages nodejs npm
