// What the helper's files share.
#pragma once

#include "linux.h"

_Noreturn void quit(int status);

// Returns the result of a system call. If that failed, says "cannot ACTION: CAUSE" on stderr, and ends the helper.
long must(long result, const char *action);

// Moves this process into the network that a file such as /proc/PID/ns/net names. A user above 0 is taken on first.
void join_network(const char *namespace_file, long user);

void drop_capabilities(void);

// The subcommand `relay`: first it binds its sockets, and then it serves them until stdin ends.
void relay_listen(void);
_Noreturn void relay_serve(void);

// The subcommands `probe-listen` and `probe-connect`.
_Noreturn void probe_listen(const char *address, const char *port);
_Noreturn void probe_connect(const char *address, const char *port);
