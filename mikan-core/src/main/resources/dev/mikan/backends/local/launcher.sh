# shellcheck shell=sh
# The first process of a local sandbox, which lasts as long as the sandbox does. Every shell is its child, and so is
# confined exactly as it is: nothing ever enters the sandbox from outside.
#
# launcher.sh HELPER PIPES TARGET...

helper=$1 pipes=$2
shift 2
# As in a container, whatever mikan's own is.
umask 022

# Tells the host which files were really mounted, before any command has run.
stat -c 'mounted %d:%i' -- "$@" || exit

# The helper takes requests for shells on descriptor 3, which is a socket that the sandbox has no path to.
[ -z "$helper" ] || exec "$helper" launch

# Without it, each line names three pipes that the host has made. The first setsid makes a group leader, which the second
# must fork. That starts the shell in the background without "&", which would make it and all commands ignore INT and QUIT.
echo ready
while read -r name; do
    setsid setsid sh <"$pipes/$name.in" >"$pipes/$name.out" 2>"$pipes/$name.err" || exit
    echo "opened $name"
done
