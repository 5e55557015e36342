// Makes a new tree from what mikan sends. It only ever creates, so nothing is written through a link that is in the way.
#include "trees.h"

static long parent_fd, old_top_fd;
static char top_name[NAME_BYTES];

// Holds one more name for each file that has several, which is the number of its former inode.
static long links_fd;

// The file that is being written.
static long file_fd = -1, file_end;
static struct entry file;
static char file_name[NAME_BYTES];

static long open_directory(long at, const char *name) {
    return sys(openat, at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
}

static long make_directory(long at, const char *name) {
    check(sys(mkdirat, at, name, 0700), name);
    return check(open_directory(at, name), name);
}

void build_begin(long parent, const char *name, const char *old_name, const char *links_name) {
    sys(umask, 0);
    parent_fd = parent;
    *append(top_name, name) = 0;
    old_top_fd = open_directory(parent, old_name);
    links_fd = make_directory(parent, links_name);
}

// With an empty name, this is about `at` itself. Where the owner cannot be set, the helper's own user stays.
static void apply(long at, const char *name, const struct entry *entry) {
    bool owned = sys(fchownat, at, name, entry->user, entry->group, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
    long lost = owned || (entry->mode & S_IFMT) == S_IFDIR ? 0 : S_SET_IDS;
    if (!*name) check(sys(fchmod, at, entry->mode & 07777 & ~lost), file_name);
    struct timespec times[] = {{0, UTIME_OMIT}, {entry->seconds, entry->nanoseconds}};
    check(sys(utimensat, at, *name ? name : NULL, times, *name ? AT_SYMLINK_NOFOLLOW : 0), file_name);
}

static void enter_new(const char *name, const struct entry *entry) {
    long old_fd = depth == 0 ? old_top_fd : depth < OPEN_LEVELS ? open_directory(current()->old_fd, name) : -1;
    struct level *level = descend(depth == 0 ? make_directory(parent_fd, top_name) : make_directory(current()->fd, name), -1);
    level->old_fd = old_fd;
    level->entry = *entry;
}

void build_entry(long flags, const uint8_t *bytes) {
    const char *name = (const char *)bytes + sizeof file;
    memcpy(&file, bytes, sizeof file);
    *append(file_name, name) = 0;
    char link_name[24];
    *append_number(link_name, (long)(file.inode & INT64_MAX)) = 0;
    long type = file.mode & S_IFMT, at = depth > 0 ? current()->fd : -1;
    if (type == S_IFDIR) {
        enter_new(name, &file);
    } else if (type == S_IFLNK) {
        check(sys(symlinkat, after(name), at, name), name);
        apply(at, name, &file);
    } else if (type == S_IFIFO) {
        check(sys(mknodat, at, name, file.mode & (S_IFMT | 0777)), name);
        apply(at, name, &file);
    } else if (flags & UNCHANGED) {
        check(sys(linkat, current()->old_fd, name, at, name, 0), name);
    } else if (flags & LATER_LINK) {
        long result = sys(linkat, links_fd, link_name, at, name, 0);
        // A file with the most names that it can have needs the extra one back.
        check(result == -EMLINK ? sys(renameat, links_fd, link_name, at, name) : result, name);
    } else {
        file_fd = check(sys(openat, at, name, O_WRONLY | O_CREAT | O_EXCL, 0600), name);
        file_end = 0;
        if (flags & HAS_LINKS) {
            sys(unlinkat, links_fd, link_name, 0);
            check(sys(linkat, at, name, links_fd, link_name, 0), name);
        }
    }
}

void build_content(const uint8_t *bytes, long length) {
    memcpy(&file_end, bytes, 8);
    for (long done = 8; done < length;) {
        long count = check(sys(pwrite64, file_fd, bytes + done, length - done, file_end), file_name);
        done += count, file_end += count;
    }
}

void build_leave(void) {
    if (file_fd >= 0) {
        if (file_end != (long)file.size) check(sys(ftruncate, file_fd, file.size), file_name);
        apply(file_fd, "", &file);
        check(sys(close, file_fd), file_name);
        file_fd = -1;
    } else {
        struct level level = ascend();
        apply(level.fd, "", &level.entry);
        finish_level(level);
    }
}
