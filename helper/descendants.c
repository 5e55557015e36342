// Ends every process that a terminal started. The helper is their subreaper: when a process ends, its children become
// the helper's, even daemons in sessions of their own. So it is enough to signal its own children until it has none.
#include "helper.h"

enum { ROUND_MILLIS = 10, POLITE_ROUNDS = 100, ALL_ROUNDS = 400 };

// Reads the parent from /proc/PID/stat, which is "PID (NAME) STATE PARENT ...". The name may hold any character.
static long parent_of(long proc, const char *pid) {
    char path[32], stat[128];
    *append(append(path, pid), "/stat") = 0;
    long file = sys(openat, proc, path, O_RDONLY);
    if (file < 0) return 0;
    long at = sys(read, file, stat, sizeof stat - 1);
    sys(close, file);
    if (at <= 0) return 0;
    stat[at] = 0;
    while (at > 0 && stat[at] != ')') at--;
    return at + 4 < (long)sizeof stat ? leading_number(stat + at + 4) : 0;
}

// The group too, if the process leads one, so that a shell does not see its child die and go on to its next line.
static void signal_child(long pid, bool politely) {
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

static void signal_children(bool politely) {
    static _Alignas(struct directory_entry) char entries[8192];
    long self = sys(getpid), proc = sys(openat, AT_FDCWD, "/proc", O_RDONLY);
    for (long size; (size = sys(getdents64, proc, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct directory_entry *entry = (const void *)(entries + at);
            long pid = leading_number(entry->name);
            if (pid > 1 && parent_of(proc, entry->name) == self) signal_child(pid, politely);
            at += entry->length;
        }
    }
    sys(close, proc);
}

void end_descendants(void) {
    for (int round = 0; round < ALL_ROUNDS; round++) {
        bool has_new_children = round == 0;
        long ended;
        while ((ended = sys(wait4, -1, NULL, WNOHANG_ANY_CHILD)) > 0) has_new_children = true;
        if (ended < 0) return;
        if (has_new_children || round >= POLITE_ROUNDS) signal_children(round < POLITE_ROUNDS);
        sys(ppoll, NULL, 0, &((struct timespec){0, ROUND_MILLIS * 1000000L}));
    }
}
