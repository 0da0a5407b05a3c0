// Replaces files through POSIX, so that a failure leaves the old ones as they were.

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

// Some systems refuse to write 2 GB at once.
enum { LARGEST_WRITE = 1 << 30 };

// A file on its way to being replaced. Set its content, and leave the rest zero.
typedef struct replacement {
    lnr_file_content content;
    lnr_arena arena;
    const char *target; // The path after its links.
    bool exists;
    struct stat old;
    const char *temporary; // The new content, until it is in place.
    const char *aside;     // The old content, while it is out of the way.
} replacement;

static lnr_status *fail(const replacement *file, const char *action) {
    return lnr_fail_with_errno(file->content.path, action);
}

static lnr_status *inspect(replacement *file) {
    const char *path = file->content.path;
    file->exists = stat(path, &file->old) == 0;
    if (file->exists && !S_ISREG(file->old.st_mode)) {
        return lnr_fail(LNR_IO_ERROR, "%s cannot be written: it is %s, not a file", path,
                        S_ISDIR(file->old.st_mode) ? "a folder" : "a pipe or a device");
    }
    // A rename would not mind that the file is protected.
    if (file->exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) {
        return fail(file, "written");
    }
    return lnr_path_follow(path, &file->arena, &file->target);
}

// A free name in the target's folder, or NULL. An earlier process may have had this one's number.
static const char *spare_name(replacement *file) {
    static atomic_uint serial;
    lnr_text name = {0};
    do {
        lnr_text_release(&name);
        lnr_text_append(&name, "%.*s.lanner-%ld-%u.tmp", (int)lnr_path_folder_length(file->target),
                        file->target, (long)getpid(), atomic_fetch_add(&serial, 1));
    } while (!name.exhausted && lnr_file_exists(name.characters));
    const char *kept =
        name.exhausted ? NULL : lnr_arena_string(&file->arena, name.characters, name.length);
    lnr_text_release(&name);
    return kept;
}

static bool write_all(int descriptor, lnr_bytes bytes) {
    while (bytes.size) {
        ssize_t written =
            write(descriptor, bytes.data, (size_t)lnr_min((int64_t)bytes.size, LARGEST_WRITE));
        if (written < 0 && errno != EINTR) {
            return false;
        }
        bytes.data += lnr_max(written, 0);
        bytes.size -= (size_t)lnr_max(written, 0);
    }
    return true;
}

// As far as this user may, and the file system can. Another group gains nothing over everyone else.
static void inherit_permissions(int descriptor, const struct stat *from) {
    bool same_group = fchown(descriptor, from->st_uid, from->st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, from->st_gid) == 0;
    mode_t group = same_group ? S_IRWXG : (from->st_mode & S_IRWXO) << 3;
    fchmod(descriptor, from->st_mode & (S_IRWXU | group | S_IRWXO));
}

static bool fill(int descriptor, const lnr_file_content *content) {
    for (size_t i = 0; i < content->count; i++) {
        if (!write_all(descriptor, content->parts[i])) {
            return false;
        }
    }
    return fsync(descriptor) == 0 || errno == EINVAL; // Some file systems cannot.
}

// Writes the temporary file, with the permissions of `like` if that exists.
static lnr_status *stage(replacement *file, const replacement *like) {
    const char *name = spare_name(file);
    if (!name) {
        return lnr_out_of_memory();
    }
    int descriptor =
        open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, like->exists ? 0600 : 0666);
    if (descriptor < 0) {
        return fail(file, "written");
    }
    file->temporary = name;
    if (like->exists) {
        inherit_permissions(descriptor, &like->old);
    }
    lnr_status *status = fill(descriptor, &file->content) ? NULL : fail(file, "written");
    return close(descriptor) != 0 && !status ? fail(file, "written") : status;
}

static lnr_status *set_aside(replacement *file) {
    const char *name = spare_name(file);
    if (!name) {
        return lnr_out_of_memory();
    }
    if (file->exists && rename(file->target, name) != 0) {
        return fail(file, "replaced");
    }
    file->aside = file->exists ? name : NULL;
    return NULL;
}

static lnr_status *put_in_place(replacement *file) {
    if (rename(file->temporary, file->target) != 0) {
        return fail(file, "replaced");
    }
    file->temporary = NULL;
    return NULL;
}

// Undoes both of those. If it cannot, the old content at least stays under its spare name.
static bool put_back(replacement *file) {
    const char *aside = file->aside;
    file->aside = NULL;
    if (aside) {
        return rename(aside, file->target) == 0;
    }
    bool created = !file->exists && !file->temporary;
    return !created || unlink(file->target) == 0;
}

static void finish(replacement *file) {
    if (file->temporary) {
        unlink(file->temporary);
    }
    if (file->aside) {
        unlink(file->aside);
    }
    lnr_arena_release(&file->arena);
}

static lnr_status *replace(replacement *file) {
    LNR_TRY(inspect(file));
    LNR_TRY(stage(file, file));
    return put_in_place(file);
}

lnr_status *lnr_file_write(const char *path, const lnr_bytes *parts, size_t count) {
    replacement file = {{path, parts, count}};
    lnr_status *status = replace(&file);
    finish(&file);
    return status;
}

// The folder that the file is written in, after its links, or -1.
static int open_folder(const char *path) {
    lnr_arena arena = {0};
    const char *target = path;
    lnr_status_free(lnr_path_follow(path, &arena, &target));
    const char *folder = lnr_arena_string(&arena, target, lnr_path_folder_length(target));
    int descriptor =
        folder ? open(folder[0] ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    int error = errno;
    lnr_arena_release(&arena);
    errno = error;
    return descriptor;
}

lnr_status *lnr_file_check_folder(const char *path) {
    int folder = open_folder(path);
    bool writable = folder >= 0 && faccessat(folder, ".", W_OK, AT_EACCESS) == 0;
    lnr_status *status = writable ? NULL : lnr_fail_with_errno(path, "written");
    if (folder >= 0) {
        close(folder);
    }
    return status;
}

// The file itself is replaced, so the lock is on its folder.
int lnr_file_begin_turn(const char *path) {
    int folder = open_folder(path);
    while (folder >= 0 && flock(folder, LOCK_EX) != 0 && errno == EINTR) {
    }
    return folder;
}

// A child that was forked meanwhile shares the lock, so closing would not be enough.
void lnr_file_end_turn(int turn) {
    if (turn >= 0) {
        flock(turn, LOCK_UN);
        close(turn);
    }
}

// Two files cannot be renamed at once, so the old file leaves before its companion changes.
static lnr_status *swap_pair(replacement *file, replacement *companion) {
    if (companion->exists) {
        LNR_TRY(set_aside(file));
        LNR_TRY(set_aside(companion));
    }
    LNR_TRY(put_in_place(companion));
    return put_in_place(file);
}

static lnr_status *replace_pair(replacement *file, replacement *companion) {
    LNR_TRY(inspect(file));
    LNR_TRY(inspect(companion));
    LNR_TRY(stage(file, file));
    LNR_TRY(stage(companion, companion->exists ? companion : file));
    lnr_status *status = swap_pair(file, companion);
    if (status) {
        if (put_back(companion)) {
            put_back(file);
        }
        file->aside = NULL;
    }
    return status;
}

lnr_status *lnr_file_write_pair(lnr_file_content file, lnr_file_content companion) {
    replacement first = {file}, second = {companion};
    lnr_status *status = replace_pair(&first, &second);
    finish(&first);
    finish(&second);
    return status;
}
