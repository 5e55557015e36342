# shellcheck shell=sh disable=SC2154
# delete PATH              deletes a file, a symbolic link or an empty directory
# delete PATH recursive    deletes a directory with all that is in it too, and follows no link

# Ends with 78 if path is this directory or one of its parents.
protect() {
    while :; do
        # shellcheck disable=SC3013 # dash, bash and BusyBox all have -ef
        ! [ "$path" -ef "$1/" ] || exit 78
        case $1 in */*) set -- "${1%/*}" ;; *) return ;; esac
    done
}

lock
# With a final slash, a link would stand for the directory that it leads to.
while [ "$2" ] && [ "$path" != / ] && [ "${path%/}" != "$path" ]; do path=${path%/}; done
[ -e "$path" ] || [ -L "$path" ] || absent
if [ ! -d "$path" ] || [ -L "$path" ]; then
    rm -f "$path"
elif [ -z "$2" ]; then
    [ -z "$(ls -A "$path")" ] || exit 76
    rmdir "$path"
else
    for kept in / "$PWD" "$HOME"; do
        protect "$kept"
        protect "$(CDPATH='' cd -P "$kept" 2>/dev/null && pwd)"
    done
    case $path in */. | */..) exit 79 ;; esac
    # A large tree takes longer than a lock may be held.
    unlock
    rm -rf "$path" 2>/dev/null && exit
    find "$path" -type d ! -perm -700 -exec chmod u+rwx {} \; 2>/dev/null
    rm -rf "$path"
fi
