# shellcheck shell=sh disable=SC2154
# rename FROM TO

drop_final_slashes
[ -e "$path" ] || [ -L "$path" ] || absent
[ ! -d "$path" ] || [ -L "$path" ] || check_tree
from=$path
set_path "$2"
drop_final_slashes
[ "$path" != "$from" ] || exit 0
# mv would move it into a directory, also into one that a link leads to.
if [ -d "$path" ]; then
    [ -L "$path" ] || exit 80
    # shellcheck disable=SC3013 # dash, bash and BusyBox all have -ef
    ! [ "$path" -ef "$from" ] || exit 80
    # The way to the file may lead through this link.
    here=$PWD
    cd -P "${from%/*}/" && from=$PWD/${from##*/} && cd "$here" || exit
    rm -f "$path" || exit
fi
[ -d "${path%/*}/" ] || mkdir -p "${path%/*}/" || exit 74
mv -f "$from" "$path"
