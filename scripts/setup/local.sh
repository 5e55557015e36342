# shellcheck shell=bash
# What the tests of the local mode need.
install_debian_packages bubblewrap
