// Moves through a tree of any depth and any permissions, which a guest may be changing.
#include "trees.h"

enum { MAX_AREA = 1 << 30, LISTING_BYTES = 32 << 10, READ_AHEAD_FILES = 128, READ_AHEAD_BYTES = 128 << 10 };

static struct area levels, listings;
static uint64_t device;
long depth;

void reserve(struct area *area, long size) {
    if (size <= area->size) return;
    if (size > MAX_AREA) check(-ENOMEM, "");
    long grown = (2 * size + 0xffff) & ~0xffffL;
    area->bytes = (uint8_t *)check(area->size ? sys(mremap, area->bytes, area->size, grown, MREMAP_MAYMOVE)
                                              : sys(mmap, NULL, grown, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0),
                                   "");
    area->size = grown;
}

long look_at(long at, const char *name, struct statx *status) {
    return sys(statx, at, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH, STATX_BASIC_STATS, status);
}

struct level *current(void) {
    return (struct level *)levels.bytes + depth - 1;
}

struct level *descend(long fd, long mode_to_put_back) {
    struct statx status;
    check(look_at(fd, "", &status), "");
    reserve(&levels, (depth + 1) * (long)sizeof(struct level));
    if (depth > OPEN_LEVELS) sys(close, current()->fd);
    depth++;
    *current() = (struct level){.fd = fd, .inode = status.inode, .mode_to_put_back = mode_to_put_back, .old_fd = -1};
    return current();
}

struct level ascend(void) {
    struct level left = *current();
    if (--depth > OPEN_LEVELS) {
        // If the directory was moved meanwhile, ".." is another one, and could be outside the tree.
        struct statx status;
        long fd = sys(openat, left.fd, "..", O_RDONLY | O_DIRECTORY);
        if (fd < 0 || look_at(fd, "", &status) < 0 || status.inode != current()->inode) {
            depth = OPEN_LEVELS;
            check(-ESTALE, "");
        }
        current()->fd = fd;
    }
    return left;
}

void finish_level(struct level level) {
    if (level.mode_to_put_back >= 0) sys(fchmod, level.fd, level.mode_to_put_back);
    if (level.old_fd >= 0) sys(close, level.old_fd);
    sys(close, level.fd);
}

void abandon_levels(void) {
    while (depth > 0) finish_level(ascend());
}

void refuse_mount(const char *name, const struct statx *status) {
    bool elsewhere = (status->mode & S_IFMT) == S_IFDIR && status->device != device;
    if (elsewhere || status->attributes & STATX_ATTR_MOUNT_ROOT) check(-EXDEV, name);
}

static long open_quietly(long at, const char *name, long flags) {
    long fd = sys(openat, at, name, flags | O_NOATIME);
    return fd == -EPERM ? sys(openat, at, name, flags) : fd;
}

long open_granting(long at, const char *name, const struct statx *status, long needed, bool *widened) {
    // Without O_NONBLOCK, opening would wait forever if a file has just become a named pipe.
    long flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | ((status->mode & S_IFMT) == S_IFDIR ? O_DIRECTORY : 0);
    *widened = false;
    if ((status->mode & needed) == needed || sys(faccessat, at, name, needed >> 6) != -EACCES) {
        return open_quietly(at, name, flags | O_NOFOLLOW);
    }
    // chmod follows links, so it goes through a handle to the very thing that was looked at.
    long handle = sys(openat, at, name, O_PATH | O_NOFOLLOW);
    if (handle < 0) return handle;
    struct statx now;
    char path[40];
    *append_number(append(path, "/proc/self/fd/"), handle) = 0;
    long result = look_at(handle, "", &now) < 0 || now.inode != status->inode || now.mode != status->mode ? -ENOENT : 0;
    if (result == 0) result = sys(fchmodat, AT_FDCWD, path, (status->mode & 07777) | needed);
    if (result == 0) result = open_quietly(AT_FDCWD, path, flags);
    *widened = result >= 0;
    sys(close, handle);
    return result;
}

long enter(long at, const char *name, const struct statx *status, long needed) {
    bool widened;
    long fd = open_granting(at, name, status, needed, &widened);
    if (fd < 0) return fd;
    long start = depth > 0 ? current()->end : 0, end = start;
    descend(fd, widened ? status->mode & 07777 : -1);
    for (long count = 1; count > 0;) {
        reserve(&listings, end + LISTING_BYTES);
        count = sys(getdents64, fd, listings.bytes + end, LISTING_BYTES);
        if (count != -ENOENT) end += check(count, name);
    }
    current()->visited = current()->next = start;
    current()->end = end;
    return fd;
}

void read_ahead(bool (*skip)(uint64_t inode)) {
    if (current()->next <= current()->read_ahead_to) return;
    long at = current()->next;
    for (int count = 0; count < READ_AHEAD_FILES && at < current()->end; count++) {
        const struct directory_entry *entry = (struct directory_entry *)(listings.bytes + at);
        at += entry->length;
        if (entry->type != DT_REG || skip(entry->inode)) continue;
        long fd = open_quietly(current()->fd, entry->name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
        if (fd < 0) continue;
        sys(fadvise64, fd, 0, READ_AHEAD_BYTES, POSIX_FADV_WILLNEED);
        sys(close, fd);
    }
    current()->read_ahead_to = at;
}

void walk(long parent, const char *top, void (*visit)(long, const char *), void (*leave)(long, const char *)) {
    struct statx status;
    check(look_at(parent, "", &status), top);
    device = status.device;
    for (visit(parent, top); depth > 0;) {
        // A copy, because entering a directory can move the listings.
        char name[NAME_BYTES];
        if (current()->next == current()->end) {
            finish_level(ascend());
            if (depth == 0) leave(parent, top);
            else leave(current()->fd, ((struct directory_entry *)(listings.bytes + current()->visited))->name);
            continue;
        }
        struct directory_entry *entry = (struct directory_entry *)(listings.bytes + current()->next);
        current()->visited = current()->next;
        current()->next += entry->length;
        if (entry->length > NAME_BYTES) check(-EINVAL, "");
        *append(name, entry->name) = 0;
        if (!equal(name, ".") && !equal(name, "..")) visit(current()->fd, name);
    }
}
