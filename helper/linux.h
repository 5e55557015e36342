// The part of Linux's interface that the helper uses. There is no libc, so that one small file runs in any image.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#define BY_PROCESSOR(x86_64, aarch64) x86_64
#elif defined(__aarch64__)
#define BY_PROCESSOR(x86_64, aarch64) aarch64
#endif

enum {
    SYS_accept4 = BY_PROCESSOR(288, 242),
    SYS_bind = BY_PROCESSOR(49, 200),
    SYS_capset = BY_PROCESSOR(126, 91),
    SYS_close = BY_PROCESSOR(3, 57),
    SYS_connect = BY_PROCESSOR(42, 203),
    SYS_exit_group = BY_PROCESSOR(231, 94),
    SYS_fcntl = BY_PROCESSOR(72, 25),
    SYS_getpid = BY_PROCESSOR(39, 172),
    SYS_getsockopt = BY_PROCESSOR(55, 209),
    SYS_ioctl = BY_PROCESSOR(16, 29),
    SYS_listen = BY_PROCESSOR(50, 201),
    SYS_mmap = BY_PROCESSOR(9, 222),
    SYS_munmap = BY_PROCESSOR(11, 215),
    SYS_openat = BY_PROCESSOR(257, 56),
    SYS_ppoll = BY_PROCESSOR(271, 73),
    SYS_prctl = BY_PROCESSOR(157, 167),
    SYS_read = BY_PROCESSOR(0, 63),
    SYS_recvfrom = BY_PROCESSOR(45, 207),
    SYS_rt_sigprocmask = BY_PROCESSOR(14, 135),
    SYS_sendto = BY_PROCESSOR(44, 206),
    SYS_setgroups = BY_PROCESSOR(116, 159),
    SYS_setns = BY_PROCESSOR(308, 268),
    SYS_setresgid = BY_PROCESSOR(119, 149),
    SYS_setresuid = BY_PROCESSOR(117, 147),
    SYS_setsockopt = BY_PROCESSOR(54, 208),
    SYS_shutdown = BY_PROCESSOR(48, 210),
    SYS_socket = BY_PROCESSOR(41, 198),
    SYS_splice = BY_PROCESSOR(275, 76),
    SYS_write = BY_PROCESSOR(1, 64),
};

enum { STDIN, STDOUT, STDERR };
enum { EPERM = 1, ENOENT = 2, EINTR = 4, EAGAIN = 11, ENOMEM = 12, EACCES = 13, EINVAL = 22, EMFILE = 24 };
enum { EADDRINUSE = 98, EADDRNOTAVAIL = 99, ECONNABORTED = 103 };
enum { AT_FDCWD = -100, O_RDONLY = 0, O_WRONLY = 1, O_NONBLOCK = 04000, F_SETFL = 4, F_SETPIPE_SZ = 1031 };
enum { PROT_READ_WRITE = 3, MAP_PRIVATE_ANONYMOUS = 0x22, SPLICE_F_NONBLOCK = 2, SIG_SETMASK = 2, SIGTERM = 15 };
enum { POLLIN = 1, POLLOUT = 4, POLLERR = 8, POLLHUP = 16 };
enum { AF_INET = 2, SOCK_STREAM = 1, SOCK_DGRAM = 2, SHUT_WR = 1, MSG_TRUNC = 0x20 };
enum { SOL_SOCKET = 1, SO_REUSEADDR = 2, SO_RCVBUF = 8, SO_LINGER = 13, SO_REUSEPORT = 15 };
enum { SOL_TCP = 6, TCP_NODELAY = 1, TCP_NOTSENT_LOWAT = 25 };
enum { CLONE_NEWUSER = 0x10000000, CLONE_NEWNET = 0x40000000, NS_GET_USERNS = 0xb701 };
enum { PR_CAPBSET_DROP = 24, PR_SET_NO_NEW_PRIVS = 38, CAPABILITY_VERSION_3 = 0x20080522 };

struct pollfd {
    int fd;
    short events, revents;
};

struct timespec {
    long seconds, nanoseconds;
};

// The port and the address are big-endian.
struct sockaddr_in {
    uint16_t family, port;
    uint32_t address;
    uint64_t zero;
};

static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c,
                     x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
#endif
}

// sys(read, fd, bytes, count) makes a system call. Missing arguments are 0. A failure gives the negated error number.
#define sys(name, ...) SYS_PADDED(SYS_##name, __VA_ARGS__ __VA_OPT__(, ) 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(...) SYS_SIX(__VA_ARGS__)
#define SYS_SIX(number, a, b, c, d, e, f, ...) \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
