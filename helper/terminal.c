// Runs a program on a pseudo-terminal, whose input and output are frames on stdin and stdout. Credit bounds both, so the
// helper always hears a resize, a request to close, and the end of its stdin when mikan dies.
#include "helper.h"

// TerminalLink.java has the same constants.
enum { INPUT_WINDOW = 64 << 10, OUTPUT_WINDOW = 128 << 10, MAX_INPUT_FRAME = 16 << 10, MAX_READ = 32 << 10 };

// DRAINING: all processes have ended, and what they wrote is still to be sent. FINISHED: EXIT was sent.
static enum { RUNNING, DRAINING, FINISHED } state;
static long master, program, exit_code, credit = OUTPUT_WINDOW;
static uint8_t input[INPUT_WINDOW]; // A ring of what the program has not yet taken.
static long input_start, input_size, input_taken;

static void resize(long columns, long rows) {
    uint16_t size[4] = {(uint16_t)rows, (uint16_t)columns, 0, 0};
    sys(ioctl, master, TIOCSWINSZ, size);
}

// The helper keeps this side open too, so that a program which closes its descriptors does not hang the terminal up.
static long open_terminal(void) {
    int locked = 0, number = 0;
    master = must(sys(openat, AT_FDCWD, "/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), "open /dev/ptmx");
    must(sys(ioctl, master, TIOCSPTLCK, &locked), "unlock a pseudo-terminal");
    must(sys(ioctl, master, TIOCGPTN, &number), "find a pseudo-terminal");
    char path[32];
    *append_number(append(path, "/dev/pts/"), number) = 0;
    long slave = must(sys(openat, AT_FDCWD, path, O_RDWR | O_NOCTTY | O_CLOEXEC), "open a pseudo-terminal");

    // Backspace must take back a whole character.
    static struct termios modes;
    must(sys(ioctl, slave, TCGETS, &modes), "read a pseudo-terminal's modes");
    modes.input_flags |= IUTF8;
    must(sys(ioctl, slave, TCSETS, &modes), "set a pseudo-terminal's modes");
    return slave;
}

static _Noreturn void become_program(long slave, char **arguments, char **environment) {
    uint64_t none = 0;
    must(sys(setsid), "start a session");
    must(sys(ioctl, slave, TIOCSCTTY, 0), "take the pseudo-terminal");
    for (int fd = STDIN; fd <= STDERR; fd++) sys(dup3, slave, fd, 0);
    sys(rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
    must(sys(execve, arguments[0], arguments, environment), "run the shell");
    quit(1);
}

static void finish(void) {
    if (state != FINISHED) send_number(EXIT, 0, exit_code);
    state = FINISHED;
}

static void read_program(void) {
    long total = 0, room = min(credit, MAX_READ), count = 0;
    uint8_t *bytes = payload(room);
    // A read gives at most 4 KB. A short one, such as a key's echo, is sent at once.
    while (total < room && (count = sys(read, master, bytes + total, room - total)) > 0) {
        total += count;
        if (count < 1024) break;
    }
    if (total > 0) send(DATA, 0, total);
    credit -= total;
    if (count <= 0 && state == DRAINING) finish();
}

static void write_program(void) {
    long count = sys(write, master, input + input_start, min(input_size, INPUT_WINDOW - input_start));
    if (count <= 0) return;
    input_start = (input_start + count) % INPUT_WINDOW;
    input_size -= count;
    input_taken += count;
    if (input_taken < INPUT_WINDOW / 16) return;
    send_number(CREDIT, 0, input_taken);
    input_taken = 0;
}

static void on_frame(uint32_t type, const uint8_t *body, long length) {
    switch (type) {
        case DATA:
            expect(input_size + length <= INPUT_WINDOW);
            for (long i = 0; i < length; i++) input[(input_start + input_size++) % INPUT_WINDOW] = body[i];
            if (state == RUNNING) write_program();
            break;
        case CREDIT: credit += get(body, 4); break;
        case RESIZE: resize(get(body, 2), get(body + 2, 2)); break;
        case CLOSE:
            end_descendants();
            finish();
            break;
        default: expect(false);
    }
}

static void read_mikan(void) {
    static uint8_t incoming[2 * (HEADER + MAX_INPUT_FRAME)];
    static long size;
    long count = sys(read, STDIN, incoming + size, (long)sizeof incoming - size), at = 0;
    if (count == -EAGAIN) return;
    if (count <= 0) quit(0);
    for (size += count; size - at >= HEADER;) {
        long length = get(incoming + at + 4, 4);
        expect(length <= MAX_INPUT_FRAME);
        if (size - at < HEADER + length) break;
        on_frame(get(incoming + at, 2), incoming + at + HEADER, length);
        at += HEADER + length;
    }
    size -= at;
    for (long i = 0; i < size; i++) incoming[i] = incoming[at + i];
}

static void read_signal(long signals) {
    static uint32_t info[32];
    if (sys(read, signals, info, sizeof info) > 0 && info[0] == SIGTERM) quit(0);
    int status = 0;
    for (long ended; (ended = sys(wait4, -1, &status, WNOHANG_ANY_CHILD)) > 0;) {
        if (ended == program && state == RUNNING) {
            exit_code = status & 0x7f ? 128 + (status & 0x7f) : status >> 8 & 0xff;
            end_descendants();
            state = DRAINING;
        }
    }
}

void terminal_serve(long columns, long rows, char **arguments, char **environment) {
    static const long default_action[4];
    uint64_t all = UINT64_MAX, heard = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGTERM);
    sys(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    for (int signal = 1; signal <= 64; signal++) sys(rt_sigaction, signal, default_action, NULL, sizeof all);
    long signals = must(sys(signalfd4, -1, &heard, sizeof heard, O_NONBLOCK | O_CLOEXEC), "watch for signals");
    // On the host, a signal for mikan's process group must leave the helper alive to end the program.
    sys(setsid);
    sys(prctl, PR_SET_CHILD_SUBREAPER, 1);

    long slave = open_terminal();
    resize(columns, rows);
    program = must(sys(clone, SIGCHLD), "start a process");
    if (program == 0) become_program(slave, arguments, environment);
    before_quit = end_descendants;
    send_number(READY, VERSION, program);

    // It goes on after EXIT until mikan hangs up, since some engines drop the last output of a process that has ended.
    for (;;) {
        while (state == DRAINING && credit > 0) read_program();
        flush();
        short events = (credit > 0 ? POLLIN : 0) | (input_size > 0 ? POLLOUT : 0);
        struct pollfd polled[] = {
            {STDIN, POLLIN, 0}, {(int)signals, POLLIN, 0}, {state == RUNNING ? (int)master : -1, events, 0}};
        long ready = sys(ppoll, polled, 3);
        if (ready == -EINTR) continue;
        must(ready, "wait for its terminal");
        if (polled[2].revents & POLLIN) read_program();
        if (polled[2].revents & POLLOUT) write_program();
        if (polled[1].revents) read_signal(signals);
        if (polled[0].revents) read_mikan();
    }
}
