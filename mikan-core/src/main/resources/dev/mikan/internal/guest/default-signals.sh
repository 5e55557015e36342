# shellcheck shell=sh
# Runs a program with no signal ignored or blocked. A shell cannot undo either by itself.
#
# default-signals.sh RT_SIGACTION PROGRAM ARGUMENT...
#
# RT_SIGACTION is that system call's number on this Linux, or 0. The next number is rt_sigprocmask. Perl makes the calls
# itself, because the C library refuses to touch signals 32 and 33, which its posix_spawn leaves ignored. The options
# and PERL_BADLANG keep the user's settings for Perl, and a locale that is not installed, from disturbing it.
# shellcheck disable=SC2016 # Perl's variables
command -v perl >/dev/null && PERL_BADLANG=0 exec perl -t -X -e '
    delete $ENV{PERL_BADLANG};
    my ($call, $zeros) = (0 + shift, "\0" x 64);
    $SIG{$_} = "DEFAULT" for keys %SIG;
    if ($call) {
        syscall($call, $_, $zeros, 0, 8) for 32 .. 34;
        syscall($call + 1, 2, $zeros, 0, 8);
    }
    exec { $ARGV[0] } @ARGV or die "cannot run $ARGV[0]: $!\n";
' -- "$@"
shift
env --default-signal true 2>/dev/null && exec env --default-signal "$@"
exec "$@"
