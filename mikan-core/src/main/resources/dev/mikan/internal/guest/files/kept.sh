# shellcheck shell=sh disable=SC2154 # path.sh comes first
# kept PATH: exits with 3 if the file lies in a managed sandbox's own file system, which a replacement discards. What is
# kept is the working directory, the home, and each mount in /workspace. The usual places for temporary files pass too.

file=$(real_path) || exit 0
lies_in() {
    case $file/ in "${1%/}"/*) exit 0 ;; esac
}

for kept in . "$HOME" /tmp /var/tmp /dev/shm; do
    kept=$(CDPATH='' cd -P "$kept" 2>/dev/null && pwd) && lies_in "$kept"
done
while read -r _ mounted _; do
    case $mounted/ in /workspace/*) lies_in "$mounted" ;; esac
done </proc/self/mounts
exit 3
