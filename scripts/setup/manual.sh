# shellcheck shell=bash
# What the README and the walk-through run, and the stand-in for github.com.
is_debian_root || exit 0
install_debian_packages bubblewrap curl git iproute2 jq openssl python3
