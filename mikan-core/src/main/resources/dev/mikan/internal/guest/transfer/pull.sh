# shellcheck shell=sh
# Writes an archive of $1, which begins with a dot, to stdout.
command -v tar >/dev/null || exit 79
unset TAR_OPTIONS
[ -e "$1" ] || [ -L "$1" ] || exit 70
case $(tar --version 2>/dev/null) in
# It would read backslashes in the name as escapes.
*GNU*) exec tar -c -f - --no-unquote "$1" ;;
*) exec tar -c -f - "$1" ;;
esac
