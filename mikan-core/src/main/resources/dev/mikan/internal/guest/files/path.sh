# shellcheck shell=sh
# The start of every file script: sets path from the first parameter, in a form that no tool takes for an option.
# FileScripts.java turns the statuses from 70 up into errors.

set_path() {
    case $1 in
    \~ | \~/*) path=$HOME${1#?} ;;
    /*) path=$1 ;;
    *) path=./$1 ;;
    esac
}
set_path "$1"

# With a final slash, a link would stand for the directory that it leads to.
drop_final_slashes() {
    while [ "$path" != / ] && [ "${path%/}" != "$path" ]; do path=${path%/}; done
}

# Says whether nothing is at the path, or a directory on the way to it cannot be searched.
absent() {
    while [ ! -e "$path" ] && [ "${path%/*}" != "$path" ]; do path=${path%/*}; done
    [ ! -d "$path" ] || [ -x "$path" ] || exit 73
    exit 70
}

# Makes path name the file itself, if it is a symbolic link. The dot keeps a name's final newlines.
follow_links() {
    hops=0
    while [ -L "$path" ]; do
        [ $((hops += 1)) -le 40 ] || exit 72
        target=$(readlink "$path" && echo .) || exit
        target=${target%??}
        case $target in
        /*) path=$target ;;
        *) path=${path%/*}/$target ;;
        esac
    done
}

# Prints the path with every symbolic link resolved. The file need not exist.
real_path() (
    follow_links
    CDPATH='' cd -P "${path%/*}/" 2>/dev/null && printf '%s/%s' "${PWD%/}" "${path##*/}"
)

# Waits until the host has locked the file; see FileLocks.java. The next byte of output gives the lock back.
lock() {
    read -r _ || exit
    trap echo EXIT
}

unlock() {
    trap - EXIT
    echo
}
