# shellcheck shell=sh
# Becomes bubblewrap, with the system call filter open as descriptor 9. First it waits for a line, so that mikan can move
# it into the sandbox's cgroup before it has started anything.
#
# gate.sh FILTER PROGRAM ARGUMENT...
read -r _ || exit
[ -z "$1" ] || exec 9<"$1"
shift
exec "$@"
