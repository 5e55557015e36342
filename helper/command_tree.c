// Ends a command's process tree, as process-tree.sh in mikan-core does. The tree is the command's session, all its
// descendants, and each process whose environment still carries the command's tag, which finds daemons that have left both.
// It starts no process, so it works in a sandbox at its process limit.
#include "helper.h"

enum { MAX_PID = 1 << 22, MAX_SEARCHES = 8, TERM_MILLIS = 2000, KILL_MILLIS = 400 };

// One bit for each process, and one for each group that has had the present signal.
static uint8_t *members, *signalled;
static long leader, signal_to_send;
static char tag_variable[96];
static bool by_tag, found;

static bool has(const uint8_t *set, long pid) {
    return pid < MAX_PID && set[pid / 8] >> pid % 8 & 1;
}

static void add(uint8_t *set, long pid) {
    if (pid < MAX_PID) set[pid / 8] |= (uint8_t)(1 << pid % 8);
}

static uint8_t *new_set(uint8_t *old) {
    if (old) sys(munmap, old, MAX_PID / 8);
    return (uint8_t *)must(sys(mmap, NULL, MAX_PID / 8, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0), "list processes");
}

static bool carries_tag(long pid) {
    char path[40], bytes[4096];
    *append(append_number(append(path, "/proc/"), pid), "/environ") = 0;
    long file = sys(openat, AT_FDCWD, path, O_RDONLY), matched = 0;
    for (long size; tag_variable[matched] && (size = sys(read, file, bytes, sizeof bytes)) > 0;) {
        for (long at = 0; at < size && tag_variable[matched]; at++) {
            matched = bytes[at] == tag_variable[matched] ? matched + 1 : 0;
        }
    }
    sys(close, file);
    return !tag_variable[matched];
}

static void add_if_in_tree(const struct process *p) {
    if (p->is_zombie || has(members, p->pid)) return;
    if (p->session == leader || has(members, p->parent) || (by_tag && carries_tag(p->pid))) {
        add(members, p->pid);
        found = true;
    }
}

// Whole groups are signalled, so that no shell sees its child die first and goes on to its next line.
static void signal_group(long group) {
    if (group <= 1 || has(signalled, group)) return;
    add(signalled, group);
    sys(kill, -group, signal_to_send);
    // A stopped process acts on TERM only once it runs again.
    sys(kill, -group, SIGCONT);
}

static void signal_if_member(const struct process *p) {
    if (!p->is_zombie && has(members, p->pid)) signal_group(p->group);
}

// All members are found first, since a child whose parent has died can no longer be traced.
static void signal_tree(long signal, bool with_tagged) {
    by_tag = with_tagged;
    found = true;
    for (int search = 0; found && search < MAX_SEARCHES; search++) {
        found = false;
        for_each_process(add_if_in_tree);
    }
    signal_to_send = signal;
    signal_group(leader);
    for_each_process(signal_if_member);
}

static void note_if_alive(const struct process *p) {
    found |= !p->is_zombie && has(members, p->pid);
}

static long now_millis(void) {
    struct timespec now = {0};
    sys(clock_gettime, CLOCK_MONOTONIC, &now);
    return now.seconds * 1000 + now.nanoseconds / 1000000;
}

static bool is_alive_before(long deadline) {
    found = false;
    for_each_process(note_if_alive);
    return found && now_millis() < deadline;
}

void end_command(long session, const char *tag, void (*pause)(void)) {
    leader = session;
    *append(append(tag_variable, "MIKAN_COMMAND_ID="), tag) = 0;
    members = new_set(members);
    signalled = new_set(signalled);
    signal_tree(SIGTERM, false);
    signal_tree(SIGTERM, true);
    for (long deadline = now_millis() + TERM_MILLIS; is_alive_before(deadline);) {
        // The command's output ends a pause early, and looking at every process each time would starve the command.
        for (long look = now_millis() + 10; now_millis() < look;) pause();
    }
    for (long deadline = now_millis() + KILL_MILLIS;; pause()) {
        signalled = new_set(signalled);
        signal_tree(SIGKILL, true);
        if (!is_alive_before(deadline)) return;
    }
}
