# shellcheck shell=sh
# Part of the init container. It writes the /etc/passwd that the sandbox mounts: the image's, with an entry for
# image.user if it has none. whoami and ssh fail without one.
#
# name-user.sh UID [GID]
named=
{
    [ ! -f /etc/passwd ] || while IFS= read -r entry || [ "$entry" ]; do
        printf '%s\n' "$entry"
        case ${entry#*:*:} in "$1":*) named=yes ;; esac
    done </etc/passwd
    [ "$named" ] || echo "mikan:x:$1:${2:-0}::/home/sandbox:/bin/sh"
} >/users/passwd
