# shellcheck shell=sh disable=SC2154
# make-directory PATH: makes it and its parents, or ends with 80 if it is there.

[ ! -d "$path" ] || exit 80
mkdir -p "$path" || exit 74
