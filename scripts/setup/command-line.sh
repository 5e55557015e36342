# shellcheck shell=bash
# The console's tests type into a real terminal, and the checks lint the scripts and the systemd unit.
install_debian_packages tmux shellcheck systemd git
