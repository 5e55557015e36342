# shellcheck shell=sh
# The init container. It makes what the sandbox mounts from its claim (/own) and from the shared one (/shared), and
# leaves it writable for any user. The kubelet would make each a directory, MEMORY.md too, that only root may write.
set -e
umask 000
mkdir -p /own/home /own/directory
[ "$(id -u)" != 0 ] || chmod a+rwx /own/home /own/directory
if [ -d /shared ]; then
    # A read-only claim that has all three is fine.
    [ -d /shared/skills ] || mkdir /shared/skills
    [ -d /shared/events ] || mkdir /shared/events
    [ -f /shared/MEMORY.md ] || : >>/shared/MEMORY.md
fi
