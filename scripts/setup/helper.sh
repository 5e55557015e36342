# shellcheck shell=bash
# What rebuilds the guest helper, and runs its build for the other processor.
install_debian_packages gcc python3 qemu-user
if [[ $(uname -m) == aarch64 ]]; then
  install_debian_packages gcc-x86-64-linux-gnu
else
  install_debian_packages gcc-aarch64-linux-gnu
fi
