# shellcheck shell=sh
# Runs at the start of every shell in a container or pod that mikan made. Only root's first shell changes anything, and
# the others start no process. It must not exit, and must leave stdin and the output alone.

mikan_prepare_once() {
    # With image.install this is not mounted over the image's file, because useradd could not replace a mount.
    [ ! -f /run/mikan/passwd ] || { cat /run/mikan/passwd >"/etc/passwd.$$" && chmod 644 "/etc/passwd.$$" && mv "/etc/passwd.$$" /etc/passwd; }

    # Git hides its variables from the side that it clones from, and before 2.38 it takes this only from a file.
    [ -e /etc/gitconfig ] && [ ! -f /etc/gitconfig ] || printf '\n[safe]\n\tdirectory = *\n' >>/etc/gitconfig

    if [ -d /etc/apt/apt.conf.d ]; then
        # Without capabilities, apt can neither download as the user _apt nor give its log to the group adm.
        printf 'APT::Sandbox::User "root";\nDir::Log::Terminal "";\n' >/etc/apt/apt.conf.d/00mikan
        # Where apt ran while the image was built, these belong to _apt. It makes them again.
        rmdir /var/cache/apt/archives/partial /var/lib/apt/lists/partial /var/lib/apt/lists/auxfiles
    fi
    true >/etc/mikan-prepared
}

mikan_prepare_system() {
    mikan_uid=
    while read -r mikan_name mikan_id _; do
        [ "$mikan_name" != Uid: ] || { mikan_uid=$mikan_id && break; }
    done </proc/self/status
    [ "$mikan_uid" != 0 ] || [ -e /etc/mikan-prepared ] || mikan_prepare_once

    # No engine sets these, since nobody logs in.
    [ ! -f /etc/passwd ] || while IFS=: read -r mikan_name _ mikan_id _; do
        [ "$mikan_id" != "$mikan_uid" ] || { export USER="${USER:-$mikan_name}" LOGNAME="${LOGNAME:-$mikan_name}" && break; }
    done </etc/passwd
}

mikan_prepare_system </dev/null >/dev/null 2>&1
