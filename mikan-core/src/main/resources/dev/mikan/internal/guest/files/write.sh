# shellcheck shell=sh disable=SC2154
# A write has two steps, so that the host decides whether all of the content has arrived.
#
#   write PATH NAME stage      saves stdin under a temporary NAME, and prints its size and the file's real path
#   write PATH NAME commit     puts it in the file's place
#   write PATH NAME commit SUM OFFSET LENGTH SIZE
#                              puts it in place of LENGTH bytes at OFFSET, which must make SIZE bytes, and only if the
#                              file still has that checksum
#   write PATH NAME discard    deletes it

[ "$3" != commit ] || lock
follow_links
directory=${path%/*}/
beside=$directory$2
# A file that is mounted by itself may lie in a directory that cannot be written.
apart=${TMPDIR:-/tmp}/$2

# Copies a file's content into path. Cutting it to size comes last, so that it is never empty, even after a kill.
overwrite() {
    cat "$1" 1<>"$path" && dd if=/dev/null of="$path" bs=1 seek=$(($(wc -c <"$1"))) 2>/dev/null
}

case $3 in
stage)
    case $path in */) exit 71 ;; esac
    [ ! -d "$path" ] || exit 71
    staged=$beside
    if [ -e "$path" ]; then
        [ -f "$path" ] || exit 72
        [ -w "$path" ] || exit 73
        umask 077
        # Not [ -w ]: BusyBox says that root can write anywhere, even with no capabilities.
        (: >"$beside") 2>/dev/null || staged=$apart
    elif [ ! -d "$directory" ]; then
        mkdir -p "$directory" || exit 74
    fi
    trap 'rm -f "$staged"; exit 1' TERM
    cat >"$staged" && wc -c <"$staged" || exit
    real_path || :
    ;;
commit)
    staged=$beside
    [ -f "$staged" ] || staged=$apart
    [ -f "$staged" ] || exit 1
    umask 077
    if [ "$7" ]; then
        [ -f "$path" ] || exit 75
        { [ "$5" -eq 0 ] || head -c "$5" "$path"; cat "$staged"; tail -c +$(($5 + $6 + 1)) "$path"; } >"$staged.new"
        case $4 in *"$(cksum <"$path" || md5sum <"$path" || echo gone)") ;; *) exit 75 ;; esac 2>/dev/null
        [ $(($(wc -c <"$staged.new"))) -eq "$7" ] && mv -f "$staged.new" "$staged" || exit 1
    fi
    if [ -e "$path" ]; then
        old=$(stat -c '%a %u:%g' "$path" 2>/dev/null || stat -f '%Mp%Lp %u:%g' "$path") || exit
        chown "${old#* }" "$staged" 2>/dev/null
        chmod "${old% *}" "$staged" || exit
    fi
    # With the full mount MEMORY.md could be renamed over, but other sandboxes would then be left with the old file.
    # shellcheck disable=SC3013 # dash, bash and BusyBox all have -ef
    if [ "$staged" = "$beside" ] && ! [ "$path" -ef "$directory.MEMORY.md.mounted" ]; then
        mv -f "$staged" "$path" 2>/dev/null && exit
    fi
    # Nothing can be renamed over a mount point. The content is whole by now, so it is copied in. If it does not fit,
    # the old content is put back.
    cat "$path" >"$staged.old" || exit 1
    trap '' TERM
    if ! overwrite "$staged"; then
        overwrite "$staged.old" || mv "$staged.old" "$staged.saved"
        exit 1
    fi
    rm -f "$staged" "$staged.old"
    ;;
discard) rm -f "$beside" "$beside.new" "$beside.old" "$apart" "$apart.new" "$apart.old" ;;
esac
