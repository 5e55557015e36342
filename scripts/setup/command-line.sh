# shellcheck shell=bash
# The console's tests type into a real terminal. The rest is for scripts/checks.
install_debian_packages tmux git shellcheck systemd
command -v actionlint >/dev/null || install_conda_packages "$CACHE_DIR/actionlint" actionlint
