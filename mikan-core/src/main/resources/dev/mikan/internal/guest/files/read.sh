# shellcheck shell=sh disable=SC2154
# read PATH               prints a regular file, or ends with 77 if it may be rewritten in place
# read PATH COPY [sum]    prints it as it was under its lock, if need be through a temporary file named COPY.
#                         With "sum", its checksum goes to stderr.

may_be_rewritten_in_place() {
    real=$(real_path && echo .)
    real=${real%.}
    case $real in */MEMORY.md | */.MEMORY.md.mounted) return ;; esac
    [ -w "$path" ] && [ ! -w "${real%/*}/" ] && return
    grep -qF -e " $real " /proc/self/mountinfo 2>/dev/null
}

# Points descriptors 3 and 4 at a copy of the file, which has no name by the time that anything is in it.
open_copy() {
    umask 077
    # shellcheck disable=SC2094
    command exec 5>"$1" 3<"$1" 4<"$1" && rm "$1" && cat "$path" >&5
} 2>/dev/null

[ -z "$2" ] || lock
[ -e "$path" ] || absent
[ ! -d "$path" ] || exit 71
[ -f "$path" ] || exit 72
[ -r "$path" ] || exit 73

if [ -z "$2" ]; then
    ! may_be_rewritten_in_place || exit 77
    exec cat "$path"
fi

# The reader may be slow, so the lock is given back first, unless there is no room for the copy.
if ! may_be_rewritten_in_place; then
    exec 3<"$path" 4<"$path"
    unlock
elif open_copy "${TMPDIR:-/tmp}/$2"; then
    unlock
else
    exec 5>&- 3<"$path" 4<"$path"
    trap - EXIT
    printf .
fi
[ -z "$3" ] || cksum <&3 >&2 || md5sum <&3 >&2
exec cat <&4
