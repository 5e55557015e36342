# shellcheck shell=sh
# Tries three times to connect, and prints "open" or "closed": the expected word if every attempt gave it, or else the other.
#
# probe-connect.sh HELPER ADDRESS PORT EXPECTED
for _ in 1 2 3; do
    found=$("$1" probe-connect "$2" "$3") || exit
    [ "$found" = "$4" ] || break
done
echo "$found"
