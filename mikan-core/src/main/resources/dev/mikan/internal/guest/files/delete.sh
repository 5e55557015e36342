# shellcheck shell=sh disable=SC2154
# delete PATH: deletes a file, a symbolic link or an empty directory.

lock
[ -e "$path" ] || [ -L "$path" ] || absent
if [ -d "$path" ] && [ ! -L "$path" ]; then
    [ -z "$(ls -A "$path")" ] || exit 76
    rmdir "$path"
else
    rm -f "$path"
fi
