# shellcheck shell=sh
# Follows the copying of the filtered network's files. It shows the bundle at the system's path where it can, and last
# of all records what was copied.
#
# finish-network-files.sh DIRECTORY VERSION SUMS BUNDLE SYSTEM_BUNDLE MOUNTED_COPY
cd "$1" || exit
if [ -f "$6" ]; then
    # This file is mounted at the system's path, and a mount would not follow a rename.
    cat "$4" >"$6"
else
    # Only root can do this.
    mkdir -p "${5%/*}" && ln -s "$1/$4" "$5.$$" && { mv -f "$5.$$" "$5" || rm -f "$5.$$"; }
fi 2>/dev/null
printf %s "$3" >".part-$$" && mv -f ".part-$$" .sums && echo "$2" >".part-$$" && mv -f ".part-$$" .version
