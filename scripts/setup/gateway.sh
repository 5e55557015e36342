# shellcheck shell=bash
# The real clients that use the filtered network in its tests, and musl for a client that runs in any image.
install_debian_packages bubblewrap curl gh git musl-tools python3-pip python3-requests wget
command -v npm >/dev/null || install_debian_packages nodejs npm
