// Reports the changes in a directory, with inotify. GuestWatch.java, in mikan-core, is the other side.
//
// READY says that the watch is in place. Each DATA is one change: its id is the kind, and its payload is the number that
// pairs the two halves of a rename, and then the path below the directory. EXIT says why the watch cannot go on.
#include "helper.h"

enum { CREATED = 1, WRITTEN, REMOVED, MOVED_AWAY, MOVED_HERE, ATTRIBUTES };
enum { GONE = 1, OVERFLOW, TOO_MANY_DIRECTORIES, PATH_TOO_LONG, KERNEL_LIMIT };
enum { MAX_DIRECTORIES = 16384, PATH_BYTES = 2048 };

static long inotify, count, top_length;
static bool recursive;

// The watched directories. The first is the top, and each path ends with a slash.
static int descriptors[MAX_DIRECTORIES];
static char (*paths)[PATH_BYTES];

static _Noreturn void end_because(long reason) {
    send_number(EXIT, 0, reason);
    flush();
    quit(0);
}

static long length_of(const char *text) {
    long length = 0;
    while (text[length]) length++;
    return length;
}

static long find(long descriptor) {
    long index = 0;
    while (index < count && descriptors[index] != descriptor) index++;
    return index;
}

static void join(char *path, const char *directory, const char *name) {
    if (length_of(directory) + length_of(name) + 2 > PATH_BYTES) end_because(PATH_TOO_LONG);
    *append(append(append(path, directory), name), "/") = 0;
}

static void report(int kind, uint32_t cookie, long directory, const char *name) {
    uint8_t *start = payload(4 + PATH_BYTES + NAME_BYTES);
    put(start, 4, cookie);
    send(DATA, kind, append(append((char *)start + 4, paths[directory] + top_length), name) - (char *)start);
}

// What has vanished, is no directory or cannot be read is left out.
static void add(const char *directory, const char *name) {
    char path[PATH_BYTES];
    join(path, directory, name);
    // With its final slash, a symbolic link would be followed.
    long last = length_of(path) - 1;
    path[last] = 0;
    long descriptor = sys(inotify_add_watch, inotify, path, IN_CHANGES | IN_ONLYDIR | IN_DONT_FOLLOW | IN_EXCL_UNLINK);
    path[last] = '/';
    if (descriptor == -ENOSPC || descriptor == -ENOMEM) end_because(KERNEL_LIMIT);
    if (descriptor < 0 || find(descriptor) < count) return;
    if (count == MAX_DIRECTORIES) end_because(TOO_MANY_DIRECTORIES);
    descriptors[count] = (int)descriptor;
    *append(paths[count++], path) = 0;
}

// Adds all that lies below the directories from this index on. A new directory may be filled before its watch is in place,
// so what is found in one is reported.
static void add_below(long index, bool is_new) {
    static _Alignas(8) uint8_t listing[32 << 10];
    for (; index < count; index++) {
        long fd = sys(openat, AT_FDCWD, paths[index], O_RDONLY | O_DIRECTORY);
        if (fd < 0) continue;
        for (long size; (size = sys(getdents64, fd, listing, sizeof listing)) > 0;) {
            for (long at = 0; at < size;) {
                const struct directory_entry *entry = (struct directory_entry *)(listing + at);
                at += entry->length;
                if (equal(entry->name, ".") || equal(entry->name, "..") || entry->length > NAME_BYTES) continue;
                if (is_new) report(CREATED, 0, index, entry->name);
                if (entry->type == DT_DIR || entry->type == DT_UNKNOWN) add(paths[index], entry->name);
            }
        }
        sys(close, fd);
    }
}

static void forget(long index) {
    descriptors[index] = descriptors[--count];
    *append(paths[index], paths[count]) = 0;
}

static void drop_tree(const char *directory, const char *name) {
    char top[PATH_BYTES];
    join(top, directory, name);
    for (long index = count - 1; index > 0; index--) {
        long same = 0;
        while (top[same] && top[same] == paths[index][same]) same++;
        if (top[same]) continue;
        sys(inotify_rm_watch, inotify, descriptors[index]);
        forget(index);
    }
}

static void handle(const struct inotify_event *event) {
    if (event->mask & IN_Q_OVERFLOW) end_because(OVERFLOW);
    long directory = find(event->descriptor);
    if (directory == count) return;
    if (directory == 0 && event->mask & (IN_IGNORED | IN_MOVE_SELF)) end_because(GONE);
    if (event->mask & IN_IGNORED) forget(directory);
    // An event with no name is about the directory itself, which its parent reports too.
    if (event->length == 0 || event->length > NAME_BYTES) return;

    int kind = event->mask & IN_CREATE       ? CREATED
               : event->mask & IN_MODIFY     ? WRITTEN
               : event->mask & IN_DELETE     ? REMOVED
               : event->mask & IN_MOVED_FROM ? MOVED_AWAY
               : event->mask & IN_MOVED_TO   ? MOVED_HERE
                                             : ATTRIBUTES;
    report(kind, event->cookie, directory, event->name);
    if (!recursive || !(event->mask & IN_ISDIR)) return;
    if (kind == MOVED_AWAY) drop_tree(paths[directory], event->name);
    if (kind == CREATED || kind == MOVED_HERE) {
        long first = count;
        add(paths[directory], event->name);
        add_below(first, kind == CREATED);
    }
}

void watch_serve(const char *top, bool whole_tree) {
    recursive = whole_tree;
    paths = (void *)must(sys(mmap, NULL, MAX_DIRECTORIES * PATH_BYTES, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0), "watch");
    inotify = sys(inotify_init1, 0);
    if (inotify < 0) end_because(KERNEL_LIMIT);
    add(top, "/.");
    if (count == 0) end_because(GONE);
    top_length = length_of(paths[0]);
    if (recursive) add_below(0, false);
    send_number(READY, VERSION, sys(getpid));

    static _Alignas(8) uint8_t events[32 << 10];
    for (;;) {
        flush();
        struct pollfd polled[] = {{STDIN, POLLIN, 0}, {(int)inotify, POLLIN, 0}};
        if (sys(ppoll, polled, 2) < 0) continue;
        // mikan sends nothing, so this is the end of the stream.
        if (polled[0].revents) quit(0);
        long size = sys(read, inotify, events, sizeof events);
        for (long at = 0; at < size;) {
            const struct inotify_event *event = (struct inotify_event *)(events + at);
            at += (long)sizeof *event + event->length;
            handle(event);
        }
    }
}
