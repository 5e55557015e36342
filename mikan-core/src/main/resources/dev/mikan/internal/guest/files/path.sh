# shellcheck shell=sh
# The start of every file script: sets path from the first parameter, in a form that no tool takes for an option.
# FileScripts.java turns the statuses from 70 up into errors.

case $1 in
\~ | \~/*) path=$HOME${1#?} ;;
/*) path=$1 ;;
*) path=./$1 ;;
esac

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
