# shellcheck shell=sh
# Prints the CPU quota, its period and the memory limit of the container's cgroup, in either layout. A second line has
# the limit on processes. No limit reads as -1, as max, or as a number near the largest. A third line has the memory in
# use without the file cache, or 0 on cgroup v1.

exec 2>/dev/null
# A file is missing if its controller is.
quota=max period=100000 memory=max processes=max used=0
cd /sys/fs/cgroup || exit
if [ -e cgroup.controllers ]; then
    # Without a cgroup namespace, the container's own group lies further down.
    while IFS= read -r line; do
        case $line in 0::*) cd ".${line#0::}" || exit ;; esac
    done </proc/self/cgroup
    read -r quota period <cpu.max
    read -r memory <memory.max
    read -r processes <pids.max
    read -r used <memory.current
    while read -r name bytes; do
        case $name in active_file | inactive_file | slab_reclaimable) used=$((used - bytes)) ;; esac
    done <memory.stat
else
    read -r quota <cpu/cpu.cfs_quota_us
    read -r period <cpu/cpu.cfs_period_us
    read -r memory <memory/memory.limit_in_bytes
    read -r processes <pids/pids.max
fi
echo "$quota $period $memory"
echo "$processes"
echo "$used"
