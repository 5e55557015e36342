# shellcheck shell=bash
# E2B's API is tested with E2B's own SDK.
install_e2b_sdk
