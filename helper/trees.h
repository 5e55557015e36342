// What the files of the subcommand `trees` share. It saves and rebuilds directory trees that a guest made, so it works
// relative to open directories, follows no symbolic link, and never decodes a name.
#pragma once

#include "helper.h"

// Frame types. TreeRecord.java and TreeHelper.java, in mikan-core, describe them.
enum { ENTRY = 64, CONTENT, LEAVE, CHUNK, BEGIN, KNOWN, SCAN, BUILD, SYNC, SWAP, REMOVE, IS_EMPTY, DONE, FAILED };

// Flags, which take the place of a frame's id.
enum { HAS_LINKS = 1, LATER_LINK = 2, UNCHANGED = 4, CHANGED = 8, OPEN_FOR_WRITING = 16 };

// Directories below this depth are closed while the work is further down, so that no depth runs out of descriptors.
enum { OPEN_LEVELS = 64 };

// Little-endian. The name follows, then a NUL, and for a symbolic link its target and another NUL.
struct entry {
    uint32_t mode, user, group, nanoseconds;
    int64_t seconds;
    uint64_t size, inode, stamp, token;
};

// One directory on the way down from the top.
struct level {
    long fd;
    uint64_t inode;
    long mode_to_put_back;    // or -1
    long visited, next, end;  // in a walk: places in its listing
    long read_ahead_to;       // in a walk: the place up to which read_ahead() has worked
    long old_fd;              // in a build: the same directory in the tree that is being replaced, or negative
    struct entry entry;       // in a build: what to apply when the directory is complete
};

extern long depth;
struct level *current(void);
struct level *descend(long fd, long mode_to_put_back);

// Leaves the current directory, and returns it, still open. finish_level() puts its mode back and closes it.
struct level ascend(void);
void finish_level(struct level level);

// Puts back the modes that were widened.
void abandon_levels(void);

// Visits `name` in `parent`, and then all that is in each directory that `visit` has entered with enter().
void walk(long parent, const char *name, void (*visit)(long at, const char *name), void (*leave)(long at, const char *name));

// Has the kernel start to read the next files of the current directory, apart from those whose inode `skip` accepts.
void read_ahead(bool (*skip)(uint64_t inode));

// Descends into a directory and lists it. `needed` are the owner's permissions that the walk needs. Fails as open_granting().
long enter(long at, const char *name, const struct statx *status, long needed);

// Opens what `status` describes for reading. If its owner lacks the `needed` permissions, they are added, and *widened is set.
long open_granting(long at, const char *name, const struct statx *status, long needed, bool *widened);

// With an empty name, it is about `at` itself.
long look_at(long at, const char *name, struct statx *status);

// Fails for a mount point, which holds files that are not the conversation's, and cannot be renamed.
void refuse_mount(const char *name, const struct statx *status);

// Returns the result of a system call. If that failed, tells mikan the error and the name, and ends the helper.
long check(long result, const char *name);

// Memory that can grow. New bytes are zero.
struct area {
    uint8_t *bytes;
    long size;
};
void reserve(struct area *area, long size);

// The text that follows this one's NUL.
const char *after(const char *text);

void scan_begin(void);
void scan_know(const uint8_t *files, long length);
long scan(long parent, const char *name, const char *left_out);

void build_begin(long parent, const char *name, const char *old_name, const char *links_name);
void build_entry(long flags, const uint8_t *bytes);
void build_content(const uint8_t *bytes, long length);
void build_leave(void);

void *memcpy(void *to, const void *from, size_t count);
void *memset(void *to, int value, size_t count);
