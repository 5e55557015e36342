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
    SYS_chdir = BY_PROCESSOR(80, 49),
    SYS_clock_gettime = BY_PROCESSOR(228, 113),
    SYS_clone = BY_PROCESSOR(56, 220),
    SYS_close = BY_PROCESSOR(3, 57),
    SYS_connect = BY_PROCESSOR(42, 203),
    SYS_dup3 = BY_PROCESSOR(292, 24),
    SYS_execve = BY_PROCESSOR(59, 221),
    SYS_exit_group = BY_PROCESSOR(231, 94),
    SYS_faccessat = BY_PROCESSOR(269, 48),
    SYS_fadvise64 = BY_PROCESSOR(221, 223),
    SYS_fchmod = BY_PROCESSOR(91, 52),
    SYS_fchmodat = BY_PROCESSOR(268, 53),
    SYS_fchownat = BY_PROCESSOR(260, 54),
    SYS_fcntl = BY_PROCESSOR(72, 25),
    SYS_flock = BY_PROCESSOR(73, 32),
    SYS_fsync = BY_PROCESSOR(74, 82),
    SYS_ftruncate = BY_PROCESSOR(77, 46),
    SYS_getdents64 = BY_PROCESSOR(217, 61),
    SYS_getpid = BY_PROCESSOR(39, 172),
    SYS_getsockname = BY_PROCESSOR(51, 204),
    SYS_getsockopt = BY_PROCESSOR(55, 209),
    SYS_inotify_add_watch = BY_PROCESSOR(254, 27),
    SYS_inotify_init1 = BY_PROCESSOR(294, 26),
    SYS_inotify_rm_watch = BY_PROCESSOR(255, 28),
    SYS_ioctl = BY_PROCESSOR(16, 29),
    SYS_kill = BY_PROCESSOR(62, 129),
    SYS_linkat = BY_PROCESSOR(265, 37),
    SYS_listen = BY_PROCESSOR(50, 201),
    SYS_lseek = BY_PROCESSOR(8, 62),
    SYS_mkdirat = BY_PROCESSOR(258, 34),
    SYS_mknodat = BY_PROCESSOR(259, 33),
    SYS_mmap = BY_PROCESSOR(9, 222),
    SYS_mremap = BY_PROCESSOR(25, 216),
    SYS_munmap = BY_PROCESSOR(11, 215),
    SYS_openat = BY_PROCESSOR(257, 56),
    SYS_pipe2 = BY_PROCESSOR(293, 59),
    SYS_ppoll = BY_PROCESSOR(271, 73),
    SYS_prctl = BY_PROCESSOR(157, 167),
    SYS_pread64 = BY_PROCESSOR(17, 67),
    SYS_preadv2 = BY_PROCESSOR(327, 286),
    SYS_pwrite64 = BY_PROCESSOR(18, 68),
    SYS_read = BY_PROCESSOR(0, 63),
    SYS_readlinkat = BY_PROCESSOR(267, 78),
    SYS_recvfrom = BY_PROCESSOR(45, 207),
    SYS_renameat = BY_PROCESSOR(264, 38),
    SYS_rt_sigaction = BY_PROCESSOR(13, 134),
    SYS_rt_sigprocmask = BY_PROCESSOR(14, 135),
    SYS_sendto = BY_PROCESSOR(44, 206),
    SYS_setgroups = BY_PROCESSOR(116, 159),
    SYS_setns = BY_PROCESSOR(308, 268),
    SYS_setresgid = BY_PROCESSOR(119, 149),
    SYS_setresuid = BY_PROCESSOR(117, 147),
    SYS_setsid = BY_PROCESSOR(112, 157),
    SYS_setsockopt = BY_PROCESSOR(54, 208),
    SYS_shutdown = BY_PROCESSOR(48, 210),
    SYS_signalfd4 = BY_PROCESSOR(289, 74),
    SYS_socket = BY_PROCESSOR(41, 198),
    SYS_splice = BY_PROCESSOR(275, 76),
    SYS_statx = BY_PROCESSOR(332, 291),
    SYS_symlinkat = BY_PROCESSOR(266, 36),
    SYS_syncfs = BY_PROCESSOR(306, 267),
    SYS_umask = BY_PROCESSOR(95, 166),
    SYS_unlinkat = BY_PROCESSOR(263, 35),
    SYS_utimensat = BY_PROCESSOR(280, 88),
    SYS_wait4 = BY_PROCESSOR(61, 260),
    SYS_write = BY_PROCESSOR(1, 64),
};

enum { STDIN, STDOUT, STDERR };
enum { EPERM = 1, ENOENT = 2, EINTR = 4, EAGAIN = 11, ENOMEM = 12, EACCES = 13, EINVAL = 22, EMFILE = 24 };
enum { EADDRINUSE = 98, EADDRNOTAVAIL = 99, ECONNABORTED = 103, ETIMEDOUT = 110, EINPROGRESS = 115 };
enum { AT_FDCWD = -100, O_RDONLY = 0, O_WRONLY = 1, O_NONBLOCK = 04000, F_SETFL = 4, F_SETPIPE_SZ = 1031 };
enum { PROT_READ_WRITE = 3, MAP_PRIVATE_ANONYMOUS = 0x22, SPLICE_F_NONBLOCK = 2 };
enum { O_RDWR = 2, O_NOCTTY = 0400, O_CLOEXEC = 02000000, AT_REMOVEDIR = 0x200, WNOHANG_ANY_CHILD = 0x40000001 };
enum { SIG_SETMASK = 2, SIGHUP = 1, SIGKILL = 9, SIGTERM = 15, SIGCHLD = 17, SIGCONT = 18 };
enum { TCGETS = 0x5401, TCSETS = 0x5402, TIOCSCTTY = 0x540e, TIOCSWINSZ = 0x5414, IUTF8 = 040000 };
enum { TIOCSPTLCK = 0x40045431, TIOCGPTN = 0x80045430 };
enum { POLLIN = 1, POLLOUT = 4, POLLERR = 8, POLLHUP = 16 };
enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, SOCK_STREAM = 1, SOCK_DGRAM = 2, SHUT_WR = 1, MSG_TRUNC = 0x20 };
enum { SOL_SOCKET = 1, SO_REUSEADDR = 2, SO_ERROR = 4, SO_RCVBUF = 8, SO_LINGER = 13, SO_REUSEPORT = 15 };
enum { SOL_TCP = 6, TCP_NODELAY = 1, TCP_SYNCNT = 7, TCP_NOTSENT_LOWAT = 25 };
enum { CLONE_NEWUSER = 0x10000000, CLONE_NEWNET = 0x40000000, NS_GET_USERNS = 0xb701 };
enum { PR_CAPBSET_DROP = 24, PR_SET_CHILD_SUBREAPER = 36, PR_SET_NO_NEW_PRIVS = 38, CAPABILITY_VERSION_3 = 0x20080522 };
enum { EIO = 5, ENXIO = 6, EXDEV = 18, ENOTDIR = 20, EISDIR = 21, ENOSPC = 28, EMLINK = 31, ELOOP = 40, ESTALE = 116 };
enum { O_CREAT = 0100, O_EXCL = 0200, O_NOATIME = 01000000, O_PATH = 010000000 };
enum { O_DIRECTORY = BY_PROCESSOR(0200000, 040000), O_NOFOLLOW = BY_PROCESSOR(0400000, 0100000) };
enum { AT_SYMLINK_NOFOLLOW = 0x100, AT_NO_AUTOMOUNT = 0x800, AT_EMPTY_PATH = 0x1000, UTIME_OMIT = (1 << 30) - 2 };
enum { STATX_BASIC_STATS = 0x7ff, STATX_ATTR_MOUNT_ROOT = 0x2000, SEEK_DATA = 3, SEEK_HOLE = 4, MREMAP_MAYMOVE = 1 };
enum { S_IFMT = 0170000, S_IFIFO = 0010000, S_IFDIR = 0040000, S_IFREG = 0100000, S_IFLNK = 0120000, S_SET_IDS = 06000 };
enum { F_SETLEASE = 1024, F_RDLCK = 0, F_UNLCK = 2, LOCK_EX = 2, CLOCK_REALTIME = 0, CLOCK_REALTIME_COARSE = 5 };
enum { F_SETFD = 2, FD_CLOEXEC = 1, FIONREAD = 0x541b, CLONE_VM = 0x100, CLONE_VFORK = 0x4000 };
enum { CLOCK_MONOTONIC = 1, SIG_DFL = 0, SIG_IGN = 1 };
enum { NAME_BYTES = 1088, TARGET_BYTES = 4097 };

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal) - 1))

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

struct sockaddr_in6 {
    uint16_t family, port;
    uint32_t flow;
    uint8_t address[16];
    uint32_t scope;
};

struct sockaddr_un {
    uint16_t family;
    char path[108];
};

struct termios {
    uint32_t input_flags, output_flags, control_flags, local_flags;
    uint8_t discipline, characters[19];
};

struct statx_time {
    int64_t seconds;
    uint32_t nanoseconds, reserved;
};

struct statx {
    uint32_t mask, block_size;
    uint64_t attributes;
    uint32_t links, user, group;
    uint16_t mode;
    uint64_t inode, size, blocks, attributes_mask;
    struct statx_time accessed, born, changed, modified;
    uint64_t represented_device, device, reserved[14];
};

enum { IN_MODIFY = 2, IN_ATTRIB = 4, IN_MOVED_FROM = 0x40, IN_MOVED_TO = 0x80, IN_CREATE = 0x100, IN_DELETE = 0x200 };
enum { IN_MOVE_SELF = 0x800, IN_Q_OVERFLOW = 0x4000, IN_IGNORED = 0x8000, IN_ISDIR = 0x40000000 };
enum { IN_ONLYDIR = 0x1000000, IN_DONT_FOLLOW = 0x2000000, IN_EXCL_UNLINK = 0x4000000 };
enum { IN_CHANGES = IN_MODIFY | IN_ATTRIB | IN_MOVED_FROM | IN_MOVED_TO | IN_CREATE | IN_DELETE | IN_MOVE_SELF };

struct inotify_event {
    int32_t descriptor;
    uint32_t mask, cookie, length;
    char name[];
};

enum { DT_UNKNOWN = 0, DT_DIR = 4, DT_REG = 8, RWF_NOWAIT = 8, POSIX_FADV_WILLNEED = 3 };

struct iovec {
    void *bytes;
    long length;
};

struct directory_entry {
    uint64_t inode, offset;
    uint16_t length;
    uint8_t type;
    char name[];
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
