# shellcheck shell=sh
# Prints the CPU quota, its period and the memory limit of the container's cgroup, in either layout.
# No limit reads as -1, as max, or as a number near the largest.

cd /sys/fs/cgroup || exit
if [ -e cgroup.controllers ]; then
    # Without a cgroup namespace, the container's own group lies further down.
    while IFS= read -r line; do
        case $line in 0::*) cd ".${line#0::}" || exit ;; esac
    done </proc/self/cgroup
    read -r quota period <cpu.max
    read -r memory <memory.max
else
    read -r quota <cpu/cpu.cfs_quota_us
    read -r period <cpu/cpu.cfs_period_us
    read -r memory <memory/memory.limit_in_bytes
fi
echo "$quota $period $memory"
