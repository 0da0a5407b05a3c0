// Turns a sample into the NAME=FILE words that a run takes.

#include "samples.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "text.h"

size_t sample_count(const arguments *given) {
    return given->file_count ? given->file_count : 1;
}

// Gives NULL for an input that keeps its default. A seeded one would spoil a calibration.
static char *find_file(const char *folder, const lnr_port *input) {
    static const char *const suffixes[] = {"npy", "pb"};
    const char *name = lnr_port_name(input);
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        char *word = NULL;
        append(&word, "%s=%s/%s.%s", name, folder, name, suffixes[i]);
        if (access(word + strlen(name) + 1, F_OK) == 0) {
            return word;
        }
        free(word);
    }
    if (!lnr_port_has_default(input)) {
        fail_usage("the sample %s has no %s.npy: a folder needs a file for each input", folder,
                   name);
    }
    return NULL;
}

feed sample_feed(const lnr_session *session, const arguments *given, size_t index) {
    arguments one = *given;
    one.files = given->file_count ? &given->files[index] : NULL;
    one.file_count = given->file_count ? 1 : 0;
    struct stat about;
    if (!one.files || stat(*one.files, &about) != 0 || !S_ISDIR(about.st_mode)) {
        return feed_create(session, &one, 0);
    }
    char **words = allocate(lnr_session_input_count(session) + 1, sizeof *words);
    one.file_count = 0;
    for (size_t i = 0; i < lnr_session_input_count(session); i++) {
        words[one.file_count] = find_file(given->files[index], lnr_session_input(session, i));
        one.file_count += words[one.file_count] != NULL;
    }
    one.files = (const char **)words;
    feed fed = feed_create(session, &one, 0);
    for (size_t i = 0; i < one.file_count; i++) {
        free(words[i]);
    }
    free(words);
    return fed;
}
