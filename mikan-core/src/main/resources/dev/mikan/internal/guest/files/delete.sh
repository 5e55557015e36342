# shellcheck shell=sh disable=SC2154
# delete PATH              deletes a file, a symbolic link or an empty directory
# delete PATH recursive    deletes a directory with all that is in it too, and follows no link

lock
[ -z "$2" ] || drop_final_slashes
[ -e "$path" ] || [ -L "$path" ] || absent
if [ ! -d "$path" ] || [ -L "$path" ]; then
    rm -f "$path"
elif [ -z "$2" ]; then
    [ -z "$(ls -A "$path")" ] || exit 76
    rmdir "$path"
else
    check_tree
    # A large tree takes longer than a lock may be held.
    unlock
    rm -rf "$path" 2>/dev/null && exit
    find "$path" -type d ! -perm -700 -exec chmod u+rwx {} \; 2>/dev/null
    rm -rf "$path"
fi
