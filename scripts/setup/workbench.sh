# shellcheck shell=bash
# The scripted agent's image. Nothing waits for it here: it is made while other tests run, and its own tests wait.
is_debian_root || exit 0
install_debian_packages mmdebstrap
nice scripts/workbench-image archive >"$CACHE_DIR/workbench.log" 2>&1 &
