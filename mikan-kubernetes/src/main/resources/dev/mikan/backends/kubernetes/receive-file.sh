# shellcheck shell=sh
# Stores its input as a file, whole or not at all. A program that runs from the earlier file is not disturbed.
#
# receive-file.sh DIRECTORY NAME BYTES MODE
cd "$1" || exit
part=.part-$$
trap 'rm -f "$part"' EXIT
cat >"$part" || exit
[ "$(($(wc -c <"$part")))" = "$3" ] || { echo "the input broke off" >&2 && exit 1; }
[ ! -d "$2" ] || rm -rf "$2"
chmod "$4" "$part" && mv -f "$part" "$2"
