# shellcheck shell=sh
# Keeps a sandbox's file credentials. Each target is a symbolic link to a copy in one directory, the store.
#
#   link    KEEPING STORE HOME [STALE_TARGET...] -- [COPY STAMP TARGET]...
#   receive KEEPING STORE HOME COPY STAMP SIZE        with the content on stdin
#
# KEEPING is "mount" when the host fills the store, whose path is STORE. Otherwise the store is made here under the
# name STORE: in "memory", which ends with the sandbox, or under the "home". HOME is the conversation's own home, or
# empty for the guest's.
#
# link answers "home PATH", "store PATH", and for a copy that needs attention "send COPY", "taken COPY" (the target is
# someone else's file) or "unwritable COPY".
umask 077
action=$1 keeping=$2 store=$3 own_home=$4
shift 4
home=${HOME:-/}

# Sets $path to $1, with a leading ~/ replaced by the home.
expand() {
    case $1 in
        \~/*) path=${home%/}/${1#??} ;;
        *) path=$1 ;;
    esac
}

if [ -n "$own_home" ]; then
    expand "$own_home"
    home=$path
    [ -d "$home" ] || mkdir -p "$home" || exit
fi

case $keeping in
    home) store=${home%/}/.mikan/credentials/$store ;;
    memory)
        if [ -d /dev/shm ] && [ -w /dev/shm ]; then
            store=/dev/shm/mikan-$store
        else
            store=/tmp/mikan-$store
        fi
        ;;
esac

# Succeeds if $path is a link that mikan made: into this store, or into one that is gone, as after a change of mode.
# Sets $linked to where it points.
is_ours() {
    [ -L "$path" ] && linked=$(readlink "$path") || return
    case $linked in
        "$store"/mikan-credential-*) ;;
        */mikan-credential-*) [ ! -d "${linked%/*}" ] ;;
        *) return 1 ;;
    esac
}

# Links the target $2 to the copy $1.
place() {
    expand "$2"
    if is_ours; then
        [ "$linked" != "$store/$1" ] || return 0
        rm -f "$path"
    fi
    if [ -e "$path" ] || [ -L "$path" ]; then
        echo "taken $1"
    elif ! { mkdir -p "${path%/*}/" && ln -s "$store/$1" "$path"; } 2>/dev/null; then
        echo "unwritable $1"
    fi
}

# Succeeds if the store has the copy $1 with the stamp $2.
has_copy() {
    [ -f "$store/$1" ] && [ -f "$store/$1.stamp" ] && read -r stamp <"$store/$1.stamp" && [ "$stamp" = "$2" ]
}

link_all() {
    printf 'home %s\nstore %s\n' "$home" "$store"
    while [ "$1" != -- ]; do
        expand "$1"
        if is_ours; then
            rm -f "$path"
        fi
        shift
    done
    shift
    wanted=' '
    while [ $# -gt 0 ]; do
        wanted="$wanted$1 $1.stamp "
        [ "$keeping" = mount ] || has_copy "$1" "$2" || echo "send $1"
        place "$1" "$3"
        shift 3
    done
    [ "$keeping" != mount ] || return 0
    for copy in "$store"/mikan-credential-*; do
        case $wanted in
            *" ${copy##*/} "*) ;;
            *) rm -f "$copy" || exit ;;
        esac
    done
}

# The old copy stays until the new one is whole. The stamp comes last, so a copy in doubt is sent again.
receive() {
    copy=$store/$1
    mkdir -p "$store" && rm -f "$copy.part" "$copy.stamp" && cat >"$copy.part" || exit
    if [ "$(($(wc -c <"$copy.part")))" -ne "$3" ]; then
        rm -f "$copy.part"
        echo "it arrived incomplete" >&2
        exit 1
    fi
    chmod 400 "$copy.part" && mv -f "$copy.part" "$copy" && echo "$2" >"$copy.stamp"
}

case $action in
    link) link_all "$@" ;;
    receive) receive "$@" ;;
esac
