# shellcheck shell=sh
# real-path PATH: prints the path with its symbolic links resolved, as far as that can be done.

real_path || :
