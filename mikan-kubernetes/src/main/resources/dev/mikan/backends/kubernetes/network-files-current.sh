# shellcheck shell=sh
# mikan_files_current DIRECTORY VERSION: whether the directory holds that version of the filtered network's files, as
# they were sent. In an image without sha256sum, it notices a missing file but not a changed one.
mikan_files_current() (
    cd "$1" && read -r version <.version && [ "$version" = "$2" ] || exit
    ! command -v sha256sum || exec sha256sum -c .sums
    while read -r _ name; do [ -f "$name" ] || exit; done <.sums
) </dev/null >/dev/null 2>&1
