// What the helper's files share.
#pragma once

#include "linux.h"

// Frame.java, in mikan-core, has the same constants.
enum { READY = 1, OPEN, DATA, CREDIT, END, RESET, CLOSE, RELEASED, QUERY, ANSWER, PING, LISTEN, STOP, REPLY };
enum { CONNECT = REPLY + 1, CONNECTED, REFUSED, RESIZE, EXIT };
enum { VERSION = 1, HEADER = 8, MAX_DATA = 128 << 10 };

static inline long min(long a, long b) {
    return a < b ? a : b;
}

// Calls before_quit, if that is set, and ends the helper.
_Noreturn void quit(int status);
extern void (*before_quit)(void);

// These return the new end, and add no NUL.
char *append(char *end, const char *text);
char *append_number(char *end, long number);

bool equal(const char *a, const char *b);
bool starts_with(const char *text, const char *start);

// The number that the text begins with, or 0.
long leading_number(const char *text);

// Big-endian numbers of so many bytes.
uint32_t get(const uint8_t *bytes, int size);
void put(uint8_t *bytes, int size, long value);

// Where the next frame's payload goes, with room for this many bytes. send() completes the frame, and flush() writes it.
uint8_t *payload(long room);
void send(int type, long id, long length);
void send_number(int type, long id, long number);
void flush(void);

// Ends the helper unless the condition, which is about a frame from mikan, holds.
void expect(bool condition);

// Returns the result of a system call. If that failed, says "cannot ACTION: CAUSE" on stderr, and ends the helper.
long must(long result, const char *action);

// Moves this process into the network that a file such as /proc/PID/ns/net names. A user above 0 is taken on first.
void join_network(const char *namespace_file, long user);

void drop_capabilities(void);

// The subcommand `relay`: first it binds its sockets, and then it serves them until stdin ends. `ports` only serves.
void relay_listen(void);
_Noreturn void relay_serve(void);

// The subcommand `terminal`.
_Noreturn void terminal_serve(long columns, long rows, char **arguments, char **environment);

// The subcommand `trees`.
_Noreturn void trees_serve(void);

// The subcommands `watch` and `watch-tree`.
_Noreturn void watch_serve(const char *top, bool whole_tree);

// Sends HUP and TERM, and KILL after a second. Returns when all have ended, or after four seconds.
void end_descendants(void);

struct process {
    long pid, parent, group, session;
    bool is_zombie;
};

// Visits every process but the first.
void for_each_process(void (*visit)(const struct process *));

// Starts the sh on the environment's PATH in a new session, with these as its stdin, stdout and stderr. Returns its id.
long start_shell(const int streams[3], char **arguments, char **environment);

void unblock_signals(void);
void set_signal_action(long signal, long handler);

// Sends a command's process tree TERM, and KILL after 2 s, and returns when it is gone. It calls `pause` to wait.
void end_command(long session, const char *tag, void (*pause)(void));

// The subcommands `can-supervise` and `supervise`.
_Noreturn void supervisor_check(void);
_Noreturn void supervisor_serve(const char *oom_path, char **environment);

// The subcommands `listen` and `launch`. With no name, the launcher takes descriptor 3 for its socket.
_Noreturn void launcher_listen_and_run(const char *name, char **arguments, char **environment);
_Noreturn void launcher_serve(const char *name, char **environment);

// The subcommands `probe-listen` and `probe-connect`.
_Noreturn void probe_listen(const char *address, const char *port);
_Noreturn void probe_connect(const char *address, const char *port);
