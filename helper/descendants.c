// Ends every process that a terminal started. The helper is their subreaper: when a process ends, its children become
// the helper's, even daemons in sessions of their own. So it is enough to signal its own children until it has none.
#include "helper.h"

enum { ROUND_MILLIS = 10, POLITE_ROUNDS = 100, ALL_ROUNDS = 400 };

static long self;
static bool politely;

// The group too, if the process leads one, so that a shell does not see its child die and go on to its next line.
static void signal_if_child(const struct process *process) {
    if (process->parent != self) return;
    long pid = process->pid;
    long target = sys(kill, -pid, 0) == 0 ? -pid : pid;
    if (politely) {
        sys(kill, target, SIGHUP);
        sys(kill, target, SIGTERM);
        sys(kill, target, SIGCONT);
    } else {
        sys(kill, target, SIGKILL);
        sys(kill, pid, SIGKILL);
    }
}

void end_descendants(void) {
    self = sys(getpid);
    for (int round = 0; round < ALL_ROUNDS; round++) {
        bool has_new_children = round == 0;
        long ended;
        while ((ended = sys(wait4, -1, NULL, WNOHANG_ANY_CHILD)) > 0) has_new_children = true;
        if (ended < 0) return;
        politely = round < POLITE_ROUNDS;
        if (has_new_children || !politely) for_each_process(signal_if_child);
        sys(ppoll, NULL, 0, &((struct timespec){0, ROUND_MILLIS * 1000000L}));
    }
}
