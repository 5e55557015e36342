// The guest's side of an open shell, as one process. It takes the requests and sends the marks that supervisor.sh, in
// mikan-core, describes, and it replaces that script wherever mikan can mount the helper.
//
// Each command gets a new "sh -s" in a session of its own, with three new pipes. That shell is started before the command
// arrives, once no process holds the last command's stdout or stderr any more. Nothing here waits for a read or a write, so
// a request to stop is seen even while the command reads no input and mikan takes no output.
#include "helper.h"

enum { OUTPUT_BYTES = 64 << 10, MARKS_BYTES = 4 << 10, REQUESTS_BYTES = 64 << 10, PREFIX_BYTES = 16 << 10, WORD_BYTES = 64 };

// The command's stdout or stderr, on its way to mikan.
static struct stream {
    int pipe, host;  // -1 once closed
    long unsent;     // After the command's exit: how much of the pipe's content precedes the mark "end".
    bool ended;      // Whether that mark has been queued. What follows comes from background children, and is dropped.
    long start, end; // The part of the buffer that waits for mikan.
    char *buffer;
} out, err;

// The script or a block of input, on its way to the command.
static struct {
    int pipe;
    char *bytes;
    long size, received, sent;
    bool is_block;
} input;

static char requests[REQUESTS_BYTES];
static long requests_size;
static bool host_is_open = true;

// While nothing has gone to stderr, one mark on stdout speaks for both streams, which saves the engine a write.
static bool stderr_is_quiet;

static char token[WORD_BYTES], nonce[WORD_BYTES], tag[WORD_BYTES], prefix[PREFIX_BYTES];
static const char *suffix;
static char **shell_environment;

static enum { WANTED, WAITING, RUNNING, EXITED } shell_state;
static long shell_pid, exit_status, child_signals, oom_file, oom_kills_before;

// Copies up to the first `stop`, and returns the place after that.
static const char *copy_until(char stop, const char *from, char *to, long room) {
    for (; *from != stop && *from != '\n' && *from; room--) {
        expect(room > 1);
        *to++ = *from++;
    }
    *to = 0;
    return *from == stop ? from + 1 : from;
}

static void close_once(int *fd) {
    if (*fd >= 0) sys(close, *fd);
    *fd = -1;
}

// ---- Output

static void send_output(struct stream *s) {
    if (s->start < s->end && s->host >= 0) {
        long count = sys(write, s->host, s->buffer + s->start, s->end - s->start);
        if (count >= 0) s->start += count;
        else if (count != -EAGAIN) close_once(&s->host);
    }
    if (s->start == s->end || s->host < 0) s->start = s->end = 0;
}

// A number below 0 is left out.
static void mark(struct stream *s, const char *word, long number) {
    expect(s->end + 4 * WORD_BYTES < OUTPUT_BYTES + MARKS_BYTES);
    char *end = append(append(append(append(s->buffer + s->end, "\377"), token), nonce), word);
    if (number >= 0) end = append_number(append(end, " "), number);
    s->end = append(end, "\n") - s->buffer;
}

static void mark_end_if_due(struct stream *s) {
    if (shell_state != EXITED || s->ended || (s->unsent > 0 && s->pipe >= 0)) return;
    s->ended = true;
    if (s == &out) mark(&out, stderr_is_quiet ? "end-both" : "end", exit_status);
    if (s == &err && !stderr_is_quiet) mark(&err, "end", -1);
}

static void take_output(struct stream *s) {
    bool is_last = shell_state == EXITED && !s->ended;
    long count = sys(read, s->pipe, s->buffer, is_last ? min(s->unsent, OUTPUT_BYTES) : OUTPUT_BYTES);
    if (count == 0) close_once(&s->pipe);
    if (count <= 0 || s->ended) return;
    s->end = count;
    s->unsent -= count;
    stderr_is_quiet &= s != &err;
}

// ---- Input

static void drop_input(void) {
    if (input.is_block) sys(munmap, input.bytes, input.size);
    input.is_block = false;
    input.size = input.received = input.sent = 0;
}

static bool has_input_to_send(void) {
    return input.size > 0 && input.received == input.size;
}

static void send_input(void) {
    long count = sys(write, input.pipe, input.bytes + input.sent, input.size - input.sent);
    if (count == -EAGAIN || (count >= 0 && (input.sent += count) < input.size)) return;
    if (input.is_block) mark(&out, "taken", count < 0);
    drop_input();
}

static void on_received(long count) {
    if ((input.received += count) == input.size) mark(&out, "got", -1);
}

// ---- The command's shell

static void prepare_command(void) {
    int in[2], to_out[2], to_err[2];
    must(sys(pipe2, in, O_CLOEXEC), "make a pipe");
    must(sys(pipe2, to_out, O_CLOEXEC), "make a pipe");
    must(sys(pipe2, to_err, O_CLOEXEC), "make a pipe");
    char line[4 * WORD_BYTES];
    char *end = append(append(append(append(line, "mikan_mark='\\377"), token), nonce), "%s\\n'\n");
    sys(write, in[1], line, end - line);

    static char *arguments[] = {"sh", "-s", NULL};
    shell_pid = must(start_shell((int[]){in[0], to_out[1], to_err[1]}, arguments, shell_environment), "start a shell");
    sys(close, in[0]);
    sys(close, to_out[1]);
    sys(close, to_err[1]);

    // A process that reopens one of the pipes must not make this one wait.
    sys(fcntl, input.pipe = in[1], F_SETFL, O_NONBLOCK);
    sys(fcntl, out.pipe = to_out[0], F_SETFL, O_NONBLOCK);
    sys(fcntl, err.pipe = to_err[0], F_SETFL, O_NONBLOCK);
    out.ended = err.ended = false;
    shell_state = WAITING;
    if (!stderr_is_quiet) mark(&err, "ready", -1);
    mark(&out, stderr_is_quiet ? "ready-both" : "ready", shell_pid);
    stderr_is_quiet = true;
}

static long bytes_in(int pipe) {
    int count = 0;
    sys(ioctl, pipe, FIONREAD, &count);
    return count;
}

static void reap(void) {
    char signals[256];
    sys(read, child_signals, signals, sizeof signals);
    int status = 0;
    for (long pid; (pid = sys(wait4, -1, &status, WNOHANG_ANY_CHILD)) > 0;) {
        if (pid != shell_pid) continue;
        exit_status = status & 0x7f ? 128 + (status & 0x7f) : status >> 8;
        shell_state = EXITED;
        out.unsent = bytes_in(out.pipe);
        err.unsent = bytes_in(err.pipe);
        stderr_is_quiet &= err.unsent == 0;
    }
}

// How many processes the sandbox's memory limit has killed.
static long oom_kills(void) {
    char text[512];
    long size = oom_file < 0 ? 0 : sys(pread64, oom_file, text, sizeof text - 1, 0);
    text[size < 0 ? 0 : size] = 0;
    for (const char *at = text; *at; at++) {
        if (starts_with(at, "\noom_kill ")) return leading_number(at + 10);
    }
    return 0;
}

// ---- The loop

// Sends what can be sent, waits for an event or the timeout, and handles all but requests. Returns whether stdin is ready.
static bool move_bytes(bool with_stdin, struct timespec *timeout) {
    if (has_input_to_send()) send_input();
    struct stream *streams[] = {&err, &out};
    struct pollfd fds[5] = {[2] = {has_input_to_send() ? input.pipe : -1, POLLOUT, 0},
                            {(int)child_signals, POLLIN, 0},
                            {with_stdin ? STDIN : -1, POLLIN, 0}};
    for (int i = 0; i < 2; i++) {
        struct stream *s = streams[i];
        mark_end_if_due(s);
        send_output(s);
        fds[i] = s->end > 0 ? (struct pollfd){s->host, POLLOUT, 0} : (struct pollfd){s->pipe, POLLIN, 0};
    }
    sys(ppoll, fds, 5, timeout);
    for (int i = 0; i < 2; i++) {
        if (fds[i].revents && fds[i].events == POLLIN) take_output(streams[i]);
    }
    if (fds[3].revents) reap();
    return fds[4].revents;
}

// A command that is being ended may still write.
static void pause_briefly(void) {
    move_bytes(false, &(struct timespec){0, 10 * 1000000L});
}

// Returns the place after so many lines, or NULL if they have not all arrived.
static char *after_lines(char *at, long count) {
    for (; count > 0; count -= *at++ == '\n') {
        if (at == requests + requests_size) return NULL;
    }
    return at;
}

static long signal_number(const char *name) {
    static const char names[][5] = {[1] = "HUP", "INT", "QUIT", [9] = "KILL", "USR1", [12] = "USR2", [15] = "TERM"};
    for (int number = 1; number <= SIGTERM; number++) {
        if (equal(name, names[number])) return number;
    }
    return 0;
}

// Handles the request at this place and returns the place after it, or NULL if it has not all arrived.
static char *handle_request(char *line) {
    char *rest = after_lines(line, 1), name[WORD_BYTES], first[WORD_BYTES], second[WORD_BYTES];
    if (!rest) return NULL;
    copy_until(' ', copy_until(' ', copy_until(' ', line, name, WORD_BYTES), first, WORD_BYTES), second, WORD_BYTES);
    long lines = leading_number(equal(name, "script") ? first : equal(name, "next") ? second : "");
    char *after = after_lines(rest, lines);
    if (!after) return NULL;
    if (lines > 0) after[-1] = 0;

    if (equal(name, "begin")) {
        *append(tag, second) = 0;
        oom_kills_before = oom_kills();
        if (shell_state == WAITING) shell_state = RUNNING;
        // An earlier command may have stopped every shell.
        sys(kill, shell_pid, SIGCONT);
    } else if (equal(name, "script")) {
        static char script[PREFIX_BYTES + REQUESTS_BYTES + 4 * WORD_BYTES];
        input.bytes = script;
        input.size = input.received = append(append(append(script, *second ? prefix : ""), rest), suffix) - script;
    } else if (equal(name, "block")) {
        input.size = leading_number(first);
        input.bytes = (char *)must(sys(mmap, NULL, input.size, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0), "take input");
        input.is_block = true;
        long count = min(input.size, requests + requests_size - after);
        for (long i = 0; i < count; i++) input.bytes[i] = *after++;
        on_received(count);
    } else if (equal(name, "close") || equal(name, "done")) {
        close_once(&input.pipe);
        drop_input();
    } else if (equal(name, "ping")) {
        mark(&out, "pong", -1);
    } else if (equal(name, "memory")) {
        mark(&out, "memory", oom_kills() - oom_kills_before);
    } else if (equal(name, "signal")) {
        sys(kill, -shell_pid, signal_number(first));
    } else if (equal(name, "stop")) {
        end_command(shell_pid, tag, pause_briefly);
        mark(&out, "stopped", -1);
    } else {
        expect(equal(name, "next") && after - rest <= PREFIX_BYTES);
        *append(nonce, first) = 0;
        if (lines > 0) *append(prefix, rest) = 0;
        shell_state = WANTED;
    }
    return after;
}

static void take_requests(void) {
    bool in_block = input.received < input.size;
    long count = in_block ? sys(read, STDIN, input.bytes + input.received, input.size - input.received)
                          : sys(read, STDIN, requests + requests_size, REQUESTS_BYTES - requests_size);
    if (count <= 0) {
        host_is_open = count == -EAGAIN;
    } else if (in_block) {
        on_received(count);
    } else {
        requests_size += count;
        char *at = requests;
        for (char *after; (after = handle_request(at));) at = after;
        requests_size -= at - requests;
        for (long i = 0; i < requests_size; i++) requests[i] = at[i];
    }
}

// Takes MIKAN_SUPERVISOR="TOKEN NONCE SUFFIX" out of the environment, so that commands do not inherit it.
static void read_settings(char **environment) {
    char **kept = shell_environment = environment;
    for (; *environment; environment++) {
        if (!starts_with(*environment, "MIKAN_SUPERVISOR=")) *kept++ = *environment;
        else suffix = copy_until(' ', copy_until(' ', *environment + 17, token, WORD_BYTES), nonce, WORD_BYTES);
    }
    *kept = NULL;
    expect(suffix);
}

void supervisor_check(void) {
    must(sys(openat, AT_FDCWD, "/proc/self/stat", O_RDONLY), "see the processes");
    quit(0);
}

void supervisor_serve(const char *oom_path, char **environment) {
    static char buffers[2][OUTPUT_BYTES + MARKS_BYTES];
    out = (struct stream){.pipe = -1, .host = STDOUT, .buffer = buffers[0]};
    err = (struct stream){.pipe = -1, .host = STDERR, .buffer = buffers[1]};
    read_settings(environment);
    oom_file = sys(openat, AT_FDCWD, oom_path, O_RDONLY | O_CLOEXEC);
    uint64_t all = ~UINT64_C(0), child = SIGNAL_BIT(SIGCHLD);
    sys(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    child_signals = must(sys(signalfd4, -1, &child, sizeof child, O_CLOEXEC | O_NONBLOCK), "watch its children");
    for (int fd = STDIN; fd <= STDERR; fd++) sys(fcntl, fd, F_SETFL, O_NONBLOCK);

    while (host_is_open) {
        if (shell_state == WANTED && out.pipe < 0 && err.pipe < 0) prepare_command();
        if (move_bytes(true, NULL)) take_requests();
    }

    // mikan has gone. A running command is ended before it can take that for the end of its input.
    close_once(&out.host);
    close_once(&err.host);
    if (shell_state == RUNNING) end_command(shell_pid, tag, pause_briefly);
    close_once(&input.pipe);
    drop_input();
    // Background children live on, so their output is read and dropped.
    while (out.pipe >= 0 || err.pipe >= 0) move_bytes(false, NULL);
    quit(0);
}
