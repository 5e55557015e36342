// Starts shells, and reads the list of processes in /proc.
#include "helper.h"

void unblock_signals(void) {
    uint64_t none = 0;
    sys(rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
}

void set_signal_action(long signal, long handler) {
    sys(rt_sigaction, signal, ((long[4]){handler}), NULL, sizeof(uint64_t));
}

// It runs on its parent's stack, and so must have a frame of its own.
__attribute__((noinline)) static _Noreturn void become_shell(const int streams[3], char **arguments, char **environment) {
    sys(setsid);
    for (int fd = STDIN; fd <= STDERR; fd++) sys(dup3, streams[fd], fd, 0);
    set_signal_action(SIGCHLD, SIG_DFL);
    unblock_signals();
    const char *search = "/bin:/usr/bin";
    for (char **variable = environment; *variable; variable++) {
        if (starts_with(*variable, "PATH=")) search = *variable + 5;
    }
    while (*search) {
        static char path[4096];
        char *end = path;
        for (; *search && *search != ':'; search++) {
            if (end < path + sizeof path - 4) *end++ = *search;
        }
        search += *search == ':';
        *append(end, "/sh") = 0;
        sys(execve, path, arguments, environment);
    }
    must(-ENOENT, "run sh");
    quit(1);
}

long start_shell(const int streams[3], char **arguments, char **environment) {
    // As with vfork, nothing is copied, and this returns once the child has become the shell.
    long pid = sys(clone, SIGCHLD | CLONE_VM | CLONE_VFORK);
    if (pid == 0) become_shell(streams, arguments, environment);
    return pid;
}

static const char *after_field(const char *at) {
    while (*at && *at++ != ' ') {}
    return at;
}

// The file is "PID (NAME) STATE PARENT GROUP SESSION ...". The name may hold any character.
static bool read_stat(long proc, const char *pid, struct process *process) {
    char path[32], stat[192];
    *append(append(path, pid), "/stat") = 0;
    long file = sys(openat, proc, path, O_RDONLY);
    if (file < 0) return false;
    long at = sys(read, file, stat, sizeof stat - 1);
    sys(close, file);
    if (at <= 0) return false;
    stat[at] = 0;
    while (at > 0 && stat[at] != ')') at--;
    const char *state = after_field(stat + at), *parent = after_field(state), *group = after_field(parent);
    *process = (struct process){leading_number(pid), leading_number(parent), leading_number(group),
                                leading_number(after_field(group)), *state == 'Z'};
    return true;
}

void for_each_process(void (*visit)(const struct process *)) {
    static _Alignas(struct directory_entry) char entries[8192];
    long proc = sys(openat, AT_FDCWD, "/proc", O_RDONLY);
    for (long size; (size = sys(getdents64, proc, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct directory_entry *entry = (const void *)(entries + at);
            struct process process;
            if (leading_number(entry->name) > 1 && read_stat(proc, entry->name, &process)) visit(&process);
            at += entry->length;
        }
    }
    sys(close, proc);
}
