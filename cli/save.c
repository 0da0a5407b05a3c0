// Writes a run's outputs into a folder, under names that are distinct and cannot lead out of it.

#include "save.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "describe.h"
#include "text.h"

enum { LONGEST_STEM = 120 };

void make_folder(const char *path) {
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0') {
            continue;
        }
        char *part = NULL;
        append(&part, "%.*s", (int)end, path);
        int error = mkdir(part, 0777) == 0 ? 0 : errno;
        struct stat found;
        if (error && (stat(part, &found) != 0 || !S_ISDIR(found.st_mode))) {
            fail("cannot make the folder %s: %s", part, strerror(error));
        }
        free(part);
    }
}

// Keeps letters, digits, and dots and dashes but for a first one, which would hide the file or
// make it look like an option.
static char *make_stem(const char *name) {
    char *stem = NULL;
    append(&stem, "%.*s", LONGEST_STEM, *name ? name : "output");
    for (char *letter = stem; *letter; letter++) {
        bool is_inner_mark = letter > stem && strchr(".-", *letter);
        if (!isalnum((unsigned char)*letter) && !is_inner_mark) {
            *letter = '_';
        }
    }
    return stem;
}

// Ignores case, as some file systems do.
static bool is_taken(const char *path, char *const *taken, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(path, taken[i]) == 0) {
            return true;
        }
    }
    return false;
}

static char *choose_path(const char *folder, const char *name, const char *suffix,
                         char *const *taken, size_t taken_count) {
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    char *stem = make_stem(name);
    char *path = NULL;
    append(&path, "%s%s%s%s", folder, slash, stem, suffix);
    for (size_t copy = 2; is_taken(path, taken, taken_count); copy++) {
        path[0] = '\0';
        append(&path, "%s%s%s-%zu%s", folder, slash, stem, copy, suffix);
    }
    free(stem);
    return path;
}

// A container is a folder, and so has none.
static const char *choose_suffix(const lnr_tensor *tensor, const char *format) {
    lnr_dtype dtype = lnr_tensor_dtype(tensor);
    if (is_container(dtype)) {
        return "";
    }
    bool numpy_has_type = dtype < LNR_BFLOAT16 && dtype != LNR_STRING;
    return (format ? strcmp(format, "npy") == 0 : numpy_has_type) ? ".npy" : ".pb";
}

static void save(const lnr_tensor *tensor, const char *path, const char *format) {
    if (!is_container(lnr_tensor_dtype(tensor))) {
        check(lnr_tensor_save(tensor, path));
        return;
    }
    make_folder(path);
    for (size_t i = 0; i < lnr_tensor_count(tensor); i++) {
        const lnr_tensor *item = item_at(tensor, i);
        char *inner = NULL;
        append(&inner, "%s/%zu%s", path, i, choose_suffix(item, format));
        save(item, inner, format);
        free(inner);
    }
}

char **save_outputs(const lnr_binding *outputs, size_t count, const char *folder,
                    const char *format) {
    char **paths = allocate(count, sizeof *paths);
    for (size_t i = 0; i < count; i++) {
        const char *suffix = choose_suffix(outputs[i].tensor, format);
        paths[i] = choose_path(folder, outputs[i].name, suffix, paths, i);
        save(outputs[i].tensor, paths[i], format);
    }
    return paths;
}
