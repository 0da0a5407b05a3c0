// The inputs of a run: read from the files on the command line, or else seeded.

#include "feed.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "containers.h"
#include "describe.h"
#include "seeded.h"
#include "text.h"

enum { MOST_VARIANTS = 10000, MOST_NAMES_LISTED = 12 };

static const size_t NO_INPUT = SIZE_MAX;

static char *list_inputs(const lnr_session *session) {
    size_t count = lnr_session_input_count(session);
    char *names = NULL;
    for (size_t i = 0; i < count && i < MOST_NAMES_LISTED; i++) {
        append_item(&names, "\"%s\"", lnr_port_name(lnr_session_input(session, i)));
    }
    if (count == 0) {
        append(&names, "no inputs");
    } else if (count > MOST_NAMES_LISTED) {
        append(&names, " and %zu more", count - MOST_NAMES_LISTED);
    }
    return names;
}

// Both a name and a path may hold "=", so NAME is the longest input name that fits.
static size_t find_named_input(const lnr_session *session, const char *word, const char **path) {
    size_t found = NO_INPUT;
    *path = word;
    for (size_t i = 0; i < lnr_session_input_count(session); i++) {
        const char *name = lnr_port_name(lnr_session_input(session, i));
        size_t length = strlen(name);
        if (strncmp(word, name, length) == 0 && word[length] == '=' && word + length >= *path) {
            found = i;
            *path = word + length + 1;
        }
    }
    return found;
}

// Inputs with defaults do not count, since old models list all their weights that way.
static size_t find_only_input(const lnr_session *session) {
    size_t found = NO_INPUT;
    for (size_t i = 0; i < lnr_session_input_count(session); i++) {
        if (!lnr_port_has_default(lnr_session_input(session, i))) {
            if (found != NO_INPUT) {
                return NO_INPUT;
            }
            found = i;
        }
    }
    return found;
}

// Finds the input that a NAME=FILE or a FILE is meant for.
static size_t find_input(const lnr_session *session, const char *word, const char **path) {
    size_t index = find_named_input(session, word, path);
    if (index != NO_INPUT) {
        if (!**path) {
            fail_usage("\"%s\" lacks a file: expected NAME=FILE", word);
        }
        return index;
    }
    const char *equals = strrchr(word, '=');
    if (equals && access(word, F_OK) != 0) {
        fail_usage("there is no input \"%.*s\": the model takes %s", (int)(equals - word), word,
                   list_inputs(session));
    }
    index = find_only_input(session);
    if (index == NO_INPUT) {
        fail_usage("%s needs an input's name, as NAME=FILE: the model takes %s", word,
                   list_inputs(session));
    }
    return index;
}

// Fills the slots of the inputs that have files.
static void read_files(feed *fed, const lnr_session *session, const arguments *given) {
    for (size_t i = 0; i < given->file_count; i++) {
        const char *path = NULL;
        size_t index = find_input(session, given->files[i], &path);
        const lnr_port *input = lnr_session_input(session, index);
        if (fed->sources[index] && !is_container(lnr_port_dtype(input))) {
            fail_usage("input \"%s\" has two files: %s and %s", lnr_port_name(input),
                       fed->sources[index], path);
        }
        fed->sources[index] = fed->sources[index] ? "files" : path;
        lnr_tensor *tensor;
        check(lnr_tensor_load(path, &tensor));
        if (is_container(lnr_port_dtype(input))) {
            container_add(&fed->inputs[index].tensor, tensor);
        } else {
            fed->inputs[index].tensor = tensor;
        }
        if (tensors_of(input)) {
            sizes_learn(&fed->chosen, tensors_of(input), tensor);
        }
    }
}

// Fills the other slots, and closes the gaps of the inputs that keep their defaults.
static void seed_the_rest(feed *fed, const lnr_session *session, uint64_t seed) {
    for (size_t i = 0; i < lnr_session_input_count(session); i++) {
        const lnr_port *input = lnr_session_input(session, i);
        lnr_tensor *tensor = fed->inputs[i].tensor;
        const char *source = fed->sources[i];
        if (is_container(lnr_port_dtype(input))) {
            if (!tensor && lnr_port_item(input)) {
                container_add(&tensor,
                              seeded_input(lnr_port_item(input), &fed->chosen, seed, &source));
            }
            source = tensor ? source : "empty";
            tensor = container_finish(tensor, input);
        } else if (!tensor && !lnr_port_has_default(input)) {
            tensor = seeded_input(input, &fed->chosen, seed, &source);
        }
        if (tensor) {
            fed->inputs[fed->count] = (lnr_binding){lnr_port_name(input), tensor};
            fed->sources[fed->count++] = source;
        }
    }
}

size_t feed_variant_count(const arguments *given) {
    size_t count = 1;
    for (size_t i = 0; i < given->dim_count; i++) {
        count *= given->dims[i].value_count;
        if (count > MOST_VARIANTS) {
            fail_usage("the lists in --dim make more than %d combinations", MOST_VARIANTS);
        }
    }
    return count;
}

feed feed_create(const lnr_session *session, const arguments *given, size_t variant) {
    size_t input_count = lnr_session_input_count(session);
    feed fed = {.inputs = allocate(input_count, sizeof *fed.inputs),
                .sources = allocate(input_count, sizeof *fed.sources)};
    for (size_t i = 0; i < input_count; i++) {
        sizes_declare(&fed.chosen, lnr_session_input(session, i));
    }
    // `variant` is a number whose digits pick the values, and the last --dim changes fastest.
    for (size_t i = given->dim_count; i-- > 0;) {
        const dim_option *dim = &given->dims[i];
        sizes_set(&fed.chosen, dim->name, dim->values[variant % dim->value_count]);
        variant /= dim->value_count;
    }
    read_files(&fed, session, given);
    sizes_derive(&fed.chosen);
    seed_the_rest(&fed, session, given->seed);
    return fed;
}

void feed_free(feed *fed) {
    for (size_t i = 0; i < fed->count; i++) {
        container_free(fed->inputs[i].tensor);
    }
    free(fed->inputs);
    free(fed->sources);
    sizes_free(&fed->chosen);
}

void feed_check(const feed *fed, lnr_status *status) {
    char *defaults = status ? sizes_describe_defaults(&fed->chosen) : NULL;
    if (defaults) {
        fail("%s (%s)", lnr_status_message(status), defaults);
    }
    check(status);
}
