# shellcheck shell=sh
# The first process of a local sandbox, which lasts as long as the sandbox does. Every shell is its child, and so is
# confined exactly as it is: nothing ever enters the sandbox from outside.
#
# launcher.sh PIPES TARGET...

pipes=$1
shift
# As in a container, whatever mikan's own is.
umask 022

# Tells the host which files were really mounted, before any command has run.
stat -c 'mounted %d:%i' -- "$@" || exit
echo ready

# Each line names three pipes that the host has made. The first setsid makes a group leader, which the second must
# fork. That starts the shell in the background without "&", which would make it and all commands ignore INT and QUIT.
while read -r name; do
    setsid setsid sh <"$pipes/$name.in" >"$pipes/$name.out" 2>"$pipes/$name.err" || exit
    echo "opened $name"
done
