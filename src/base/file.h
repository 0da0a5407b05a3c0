// Reads files by mapping them, and writes them whole or not at all. Each status names its file.

#ifndef LNR_BASE_FILE_H
#define LNR_BASE_FILE_H

#include "base/status.h"

typedef struct lnr_bytes {
    const uint8_t *data;
    size_t size;
} lnr_bytes;

// Maps a whole regular file, read-only. An empty file gives a size of zero.
LNR_MUST_USE lnr_status *lnr_file_map(const char *path, lnr_bytes *mapping);
void lnr_file_unmap(lnr_bytes mapping);

// Lets the system take back the pages under part of a mapping. They can still be read afterwards.
void lnr_file_evict(lnr_bytes part);

// Whether anything has that name, be it only a broken link.
bool lnr_file_exists(const char *path);

// Writes the parts, one after another, to a temporary file that replaces `path` once it is on the
// disk. An existing file keeps its permissions, and a link is written through.
LNR_MUST_USE lnr_status *lnr_file_write(const char *path, const lnr_bytes *parts, size_t count);

typedef struct lnr_file_content {
    const char *path;
    const lnr_bytes *parts;
    size_t count;
} lnr_file_content;

// The same for a file and a companion that it refers to: both are replaced or neither is, and the
// old file is never found with the new companion. A new companion gets the file's permissions.
LNR_MUST_USE lnr_status *lnr_file_write_pair(lnr_file_content file, lnr_file_content companion);

// Fails if `lnr_file_write` would, because the file's folder is missing or protected.
LNR_MUST_USE lnr_status *lnr_file_check_folder(const char *path);

// Waits until no other process or thread is between these two for a file in the same folder, as far
// as the file system can tell.
int lnr_file_begin_turn(const char *path);
void lnr_file_end_turn(int turn);

// Says "<path> cannot be <action>", and why the last call to the system failed.
LNR_MUST_USE lnr_status *lnr_fail_with_errno(const char *path, const char *action);

#endif
