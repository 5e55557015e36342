# shellcheck shell=sh disable=SC2154
# read PATH [sum]: prints a regular file. With "sum", its checksum goes to stderr first.

[ -e "$path" ] || absent
[ ! -d "$path" ] || exit 71
[ -f "$path" ] || exit 72
[ -r "$path" ] || exit 73
[ -z "$2" ] || cksum <"$path" >&2 || md5sum <"$path" >&2
exec cat "$path"
