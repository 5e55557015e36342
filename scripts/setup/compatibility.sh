# shellcheck shell=bash
# For the checks that use scripts/compatibility. They build the releases themselves, so that the tests need not wait.
install_debian_packages git curl jq bubblewrap
