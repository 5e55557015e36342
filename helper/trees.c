// The subcommand `trees`: reads mikan's requests, and answers them. It runs where no command of a guest's can reach it.
#include "trees.h"

static uint8_t incoming[4 * MAX_DATA];
static long incoming_start, incoming_end;

// The compiler may call these two for any assignment of a struct.
__attribute__((optimize("no-tree-loop-distribute-patterns"))) void *memcpy(void *to, const void *from, size_t count) {
    for (size_t at = 0; at < count; at++) ((uint8_t *)to)[at] = ((const uint8_t *)from)[at];
    return to;
}

__attribute__((optimize("no-tree-loop-distribute-patterns"))) void *memset(void *to, int value, size_t count) {
    while (count--) ((uint8_t *)to)[count] = (uint8_t)value;
    return to;
}

const char *after(const char *text) {
    while (*text) text++;
    return text + 1;
}

// The next bytes of stdin. They are valid until the next call. The helper ends when stdin does.
static const uint8_t *take(long count) {
    while (incoming_end - incoming_start < count) {
        // Only the first half of the buffer is read ahead, so a frame that begins there always fits.
        long room = incoming_end < 2 * MAX_DATA ? 2 * MAX_DATA - incoming_end : incoming_start + count - incoming_end;
        long got = sys(read, STDIN, incoming + incoming_end, room);
        if (got > 0) incoming_end += got;
        else if (got == -EAGAIN) sys(ppoll, &((struct pollfd){STDIN, POLLIN, 0}), 1);
        else if (got != -EINTR) quit(0);
    }
    const uint8_t *bytes = incoming + incoming_start;
    incoming_start += count;
    if (incoming_start == incoming_end) incoming_start = incoming_end = 0;
    return bytes;
}

long check(long result, const char *name) {
    if (result >= 0) return result;
    abandon_levels();
    char *start = (char *)payload(NAME_BYTES + TARGET_BYTES);
    send(FAILED, -result, append(start, name) - start);
    flush();
    // mikan may still be writing, and should read the cause rather than find a broken pipe.
    for (;;) take(1);
}

static void remove_entry(long at, const char *name) {
    struct statx status;
    long result = sys(unlinkat, at, name, 0);
    if (result == -EISDIR || result == -EPERM) {
        check(look_at(at, name, &status), name);
        refuse_mount(name, &status);
        if ((status.mode & S_IFMT) == S_IFDIR) result = enter(at, name, &status, 0700);
    }
    if (result != -ENOENT) check(result, name);
}

static void remove_directory(long at, const char *name) {
    check(sys(unlinkat, at, name, AT_REMOVEDIR), name);
}

// Puts the new tree in the place of the live one, which becomes the old one. It may be repeated from any point.
static void swap(long parent, const char *new, const char *live, const char *old, const char *carried) {
    struct statx status;
    long found = look_at(parent, new, &status);
    if (found == -ENOENT) return;
    check(found, new);
    if (*carried) {
        // A guest may have made this impossible, which must not keep its files from being restored.
        long flags = O_PATH | O_DIRECTORY | O_NOFOLLOW;
        sys(renameat, sys(openat, parent, live, flags), carried, sys(openat, parent, new, flags), carried);
    }
    walk(parent, old, remove_entry, remove_directory);
    long moved = sys(renameat, parent, live, parent, old);
    if (moved != -ENOENT) check(moved, live);
    check(sys(renameat, parent, new, parent, live), live);
    check(sys(fsync, parent), live);
}

static bool is_empty(long parent, const char *name) {
    long fd = sys(openat, parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (fd < 0) return fd == -ENOENT;
    // "." and ".." take 24 bytes each.
    uint64_t listing[NAME_BYTES / 4];
    return sys(getdents64, fd, listing, sizeof listing) <= 48;
}

// These requests have a directory's path and four names in it, each with a NUL.
static long answer(long type, const char *path) {
    const char *first = after(path), *second = after(first), *third = after(second);
    long parent = check(sys(openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY), path);
    switch (type) {
        case SCAN: return scan(parent, first, second);
        case IS_EMPTY: return is_empty(parent, first);
        case BUILD: build_begin(parent, first, second, third); break;
        case SYNC: check(sys(syncfs, parent), first); break;
        case SWAP: swap(parent, first, second, third, after(third)); break;
        case REMOVE: walk(parent, first, remove_entry, remove_directory); break;
        default: expect(false);
    }
    return 0;
}

void trees_serve(void) {
    // A helper whose mikan was killed may still be at work. It has the same working directory.
    sys(flock, sys(openat, AT_FDCWD, ".", O_RDONLY), LOCK_EX);
    sys(fcntl, STDIN, F_SETPIPE_SZ, 1 << 20);
    sys(fcntl, STDOUT, F_SETPIPE_SZ, 1 << 20);
    before_quit = abandon_levels;
    for (;;) {
        const uint8_t *header = take(HEADER);
        long type = get(header, 2), flags = get(header + 2, 2), length = get(header + 4, 4);
        expect(length <= MAX_DATA + 8);
        const uint8_t *bytes = take(length);
        if (type == ENTRY) build_entry(flags, bytes);
        else if (type == CONTENT) build_content(bytes, length);
        else if (type == LEAVE) build_leave();
        else if (type == KNOWN) scan_know(bytes, length);
        else {
            if (type == BEGIN) scan_begin();
            send(DONE, type == BEGIN ? 0 : answer(type, (const char *)bytes), 0);
            flush();
        }
    }
}
