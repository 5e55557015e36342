// Describes a tree to mikan, with the content of the files that mikan does not have yet.
//
// Every change gives a file or a directory a new change time, which a guest cannot set. So if none is later than the
// start of the scan, then what was read is the tree as it was at that moment. Writes through a memory map escape that, so
// a file that some process has open for writing is pointed out too.
#include "trees.h"

struct file {
    uint64_t inode, stamp, token;  // as mikan knows it
    uint64_t sent;                 // for a file with several names, its content_stamp() once the first name is sent
};

static struct area table;
static long slots, used;
static int64_t started;
static long findings;
static const char *left_out_at_top;

static int64_t now(long clock) {
    struct timespec time;
    sys(clock_gettime, clock, &time);
    return time.seconds * 1000000000 + time.nanoseconds;
}

static uint64_t nanoseconds(struct statx_time time) {
    return (uint64_t)time.seconds * 1000000000 + time.nanoseconds;
}

void scan_begin(void) {
    // Files get their times from a clock that lags by some milliseconds.
    for (started = now(CLOCK_REALTIME); now(CLOCK_REALTIME_COARSE) <= started && now(CLOCK_REALTIME) >= started;) {
        sys(ppoll, NULL, 0, &((struct timespec){0, 1000000}));
    }
}

static bool is_recent(const struct statx *status) {
    // Some file systems keep whole seconds, or even ones.
    return (int64_t)nanoseconds(status->changed) + (status->changed.nanoseconds ? 0 : 2000000000) > started;
}

static uint64_t content_stamp(const struct statx *status) {
    return (nanoseconds(status->modified) * 0x9e3779b97f4a7c15 + status->size) << 1 | 1;
}

static uint64_t stamp(const struct statx *status) {
    return content_stamp(status) * 0xc2b2ae3d27d4eb4f + nanoseconds(status->changed);
}

// The file's slot, or the free one that it would get.
static struct file *slot(uint64_t inode) {
    struct file *files = (struct file *)table.bytes;
    uint64_t at = inode * 0x9e3779b97f4a7c15 >> 32;
    while (files[at &= (uint64_t)slots - 1].inode && files[at].inode != inode) at++;
    return files + at;
}

static struct file *add(uint64_t inode) {
    if (2 * ++used > slots) {
        struct area old = table;
        long old_slots = slots;
        table = (struct area){};
        slots = slots ? 4 * slots : 1024;
        reserve(&table, slots * (long)sizeof(struct file));
        for (struct file *file = (struct file *)old.bytes; old_slots--; file++) {
            if (file->inode) *slot(file->inode) = *file;
        }
        if (old.size) sys(munmap, old.bytes, old.size);
    }
    struct file *file = slot(inode);
    file->inode = inode;
    return file;
}

void scan_know(const uint8_t *files, long length) {
    for (struct file file = {}; length >= 24; files += 24, length -= 24) {
        memcpy(&file, files, 24);
        *add(file.inode) = file;
    }
}

static void send_entry(long flags, const char *name, const char *target, const struct statx *status, uint64_t token) {
    struct entry entry = {status->mode, status->user,  status->group, status->modified.nanoseconds, status->modified.seconds,
                          status->size, status->inode, stamp(status), token};
    char *start = (char *)payload(sizeof entry + NAME_BYTES + TARGET_BYTES);
    memcpy(start, &entry, sizeof entry);
    char *end = append(start + sizeof entry, name);
    *end++ = 0;
    if (target) end = append(end, target), *end++ = 0;
    send(ENTRY, flags, end - start);
}

// Whether this is the error of an entry that was deleted or replaced since it was listed.
static bool went_away(long result, const char *name) {
    bool gone = result == -ENOENT || result == -ELOOP || result == -ENOTDIR || result == -ENXIO || result == -EINVAL;
    if (gone) findings |= CHANGED;
    else check(result, name);
    return gone;
}

static bool has_changed(long fd, const struct statx *before, bool widened) {
    struct statx after;
    return look_at(fd, "", &after) < 0 || is_recent(before) || after.inode != before->inode ||
           (widened ? content_stamp(&after) != content_stamp(before) : stamp(&after) != stamp(before));
}

static bool is_known(uint64_t inode) {
    return slots && slot(inode)->inode;
}

// Small files that are not in memory would each wait for the disk in turn. So the first such one starts the next ones' reads.
static long read_part(long fd, uint8_t *bytes, long wanted, long at) {
    long count = sys(preadv2, fd, &((struct iovec){bytes, wanted}), 1, at, 0, RWF_NOWAIT);
    if (count == -EAGAIN) read_ahead(is_known);
    return count == wanted ? count : sys(pread64, fd, bytes, wanted, at);
}

// Sends the parts that are no holes, cut at multiples of MAX_DATA so that a change in one part leaves the others alike.
static void send_content(long fd, const char *name, const struct statx *status) {
    long size = (long)status->size;
    for (long at = 0, end = 0; at < size;) {
        if (at >= end) {
            long data = sys(lseek, fd, at, SEEK_DATA);
            if (data == -ENXIO || data >= size) return;
            if (data > at) at = data;
            end = sys(lseek, fd, at, SEEK_HOLE);
            if (end <= at || end > size) end = size;
        }
        long wanted = min(end - at, MAX_DATA - at % MAX_DATA);
        uint8_t *bytes = payload(8 + wanted);
        long count = check(read_part(fd, bytes + 8, wanted, at), name);
        if (count == 0) return;
        memcpy(bytes, &at, 8);
        send(CONTENT, 0, 8 + count);
        at += count;
    }
}

// Returns false if the file is no longer there.
static bool send_file(long at, const char *name, struct statx *status) {
    bool widened;
    struct statx opened;
    long fd = open_granting(at, name, status, 0400, &widened);
    if (went_away(fd, name)) return false;
    if (widened) sys(fchmod, fd, status->mode & 07777);
    check(look_at(fd, "", &opened), name);
    long doubts = 0;
    // Another file was renamed into place just now.
    if (opened.inode != status->inode || (opened.mode & S_IFMT) != S_IFREG) *status = opened, doubts = CHANGED;
    bool regular = (status->mode & S_IFMT) == S_IFREG;
    if (regular) {
        // The kernel refuses a read lease on a file that is open for writing.
        long lease = sys(fcntl, fd, F_SETLEASE, F_RDLCK);
        if (lease == 0) sys(fcntl, fd, F_SETLEASE, F_UNLCK);
        if (lease == -EAGAIN) doubts |= OPEN_FOR_WRITING;
        send_entry(status->links > 1 ? HAS_LINKS : 0, name, NULL, status, 0);
        send_content(fd, name, status);
        if (has_changed(fd, status, widened)) doubts |= CHANGED;
        send(LEAVE, doubts, 0);
    }
    findings |= doubts;
    sys(close, fd);
    return regular;
}

static void visit_file(long at, const char *name, struct statx *status) {
    struct file known = slots ? *slot(status->inode) : (struct file){};
    if (known.sent == content_stamp(status)) {
        send_entry(LATER_LINK, name, NULL, status, 0);
        return;
    }
    if (known.token && known.stamp == stamp(status)) {
        if (is_recent(status)) findings |= CHANGED;
        send_entry((status->links > 1 ? HAS_LINKS : 0) | UNCHANGED, name, NULL, status, known.token);
    } else if (!send_file(at, name, status)) {
        return;
    }
    if (status->links > 1) add(status->inode)->sent = content_stamp(status);
}

static void visit(long at, const char *name) {
    struct statx status;
    if (depth == 1 && equal(name, left_out_at_top)) return;
    long found = look_at(at, name, &status);
    if (depth == 0) check(found == 0 && (status.mode & S_IFMT) != S_IFDIR ? -ENOTDIR : found, name);
    if (went_away(found, name)) return;
    refuse_mount(name, &status);
    long type = status.mode & S_IFMT;
    if (type != S_IFREG && is_recent(&status)) findings |= CHANGED;
    if (type == S_IFREG) {
        visit_file(at, name, &status);
    } else if (type == S_IFDIR) {
        long fd = enter(at, name, &status, 0500);
        if (depth == 0) check(fd, name);
        if (went_away(fd, name)) return;
        if (has_changed(fd, &status, current()->mode_to_put_back >= 0)) findings |= CHANGED;
        send_entry(0, depth > 1 ? name : "", NULL, &status, 0);
    } else if (type == S_IFLNK) {
        char target[TARGET_BYTES];
        long length = sys(readlinkat, at, name, target, sizeof target - 1);
        if (went_away(length, name)) return;
        target[length] = 0;
        send_entry(0, name, target, &status, 0);
    } else if (type == S_IFIFO) {
        send_entry(0, name, NULL, &status, 0);
    }
}

static void leave(long at, const char *name) {
    (void)at, (void)name;
    send(LEAVE, 0, 0);
}

long scan(long parent, const char *name, const char *left_out) {
    findings = 0;
    left_out_at_top = left_out;
    walk(parent, name, visit, leave);
    if (table.size) sys(munmap, table.bytes, table.size);
    table = (struct area){};
    slots = used = 0;
    return findings;
}
