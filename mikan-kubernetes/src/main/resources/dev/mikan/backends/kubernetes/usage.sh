# shellcheck shell=sh
# Prints the CPU time, in nanoseconds, that the container uses in one second, and then its memory in bytes less the
# file cache that can be dropped. It reads the container's cgroup, in either layout, so no metrics server is needed.
cd /sys/fs/cgroup || exit

# field FILE NAME
field() {
    while read -r name value; do
        [ "$name" != "$2" ] || { echo "$value" && return; }
    done <"$1"
    echo 0
}

if [ -r memory.current ]; then
    before=$(field cpu.stat usage_usec)
    sleep 1
    echo $((($(field cpu.stat usage_usec) - before) * 1000)) $(($(cat memory.current) - $(field memory.stat inactive_file)))
else
    before=$(cat cpuacct/cpuacct.usage) || exit
    sleep 1
    echo $(($(cat cpuacct/cpuacct.usage) - before)) \
        $(($(cat memory/memory.usage_in_bytes) - $(field memory/memory.stat total_inactive_file)))
fi
