// Chooses the free sizes of a model's inputs.

#include "sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "describe.h"
#include "text.h"

// Some exporters give one of these names to every free size, related or not.
static bool is_placeholder(const char *name) {
    return !name || !*name || strcmp(name, "?") == 0 || strcmp(name, "-1") == 0 ||
           strcmp(name, "None") == 0;
}

static char *name_axis(const lnr_port *input, int axis) {
    const char *declared = lnr_port_size_name(input, axis);
    char *name = NULL;
    if (is_placeholder(declared)) {
        append(&name, "%s:%d", lnr_port_name(input), axis);
    } else {
        append(&name, "%s", declared);
    }
    return name;
}

static free_size *find_name(const sizes *all, const char *name) {
    for (size_t i = 0; i < all->count; i++) {
        if (strcmp(all->items[i].name, name) == 0) {
            return &all->items[i];
        }
    }
    return NULL;
}

// Gives NULL for an axis whose size is fixed.
static free_size *find_axis(const sizes *all, const lnr_port *input, int axis) {
    if (lnr_port_size(input, axis) >= 0) {
        return NULL;
    }
    char *name = name_axis(input, axis);
    free_size *size = find_name(all, name);
    free(name);
    return size;
}

void sizes_declare(sizes *all, const lnr_port *input) {
    input = tensors_of(input);
    for (int axis = 0; input && axis < lnr_port_rank(input); axis++) {
        if (lnr_port_size(input, axis) < 0 && !find_axis(all, input, axis)) {
            all->items = grow(all->items, all->count, sizeof *all->items);
            all->items[all->count++] = (free_size){name_axis(input, axis), 1, SIZE_DEFAULT};
        }
    }
}

static free_size *find_abbreviation(const sizes *all, const char *start) {
    if (all->count == 0) {
        fail_usage("--dim %s: the model's inputs have no free sizes", start);
    }
    free_size *match = NULL;
    size_t match_count = 0;
    char *names = NULL;
    for (size_t i = 0; i < all->count; i++) {
        append_item(&names, "\"%s\"", all->items[i].name);
        if (strncmp(all->items[i].name, start, strlen(start)) == 0) {
            match = &all->items[i];
            match_count++;
        }
    }
    if (match_count != 1) {
        fail_usage("--dim: \"%s\" names %s of the model's free sizes, which are %s", start,
                   match_count ? "more than one" : "none", names);
    }
    free(names);
    return match;
}

const char *sizes_set(sizes *all, const char *name, int64_t value) {
    free_size *size = find_name(all, name);
    if (!size) {
        size = find_abbreviation(all, name);
    }
    if (size->origin == SIZE_FROM_OPTION) {
        fail_usage("--dim sets \"%s\" twice", size->name);
    }
    size->value = value;
    size->origin = SIZE_FROM_OPTION;
    return size->name;
}

bool sizes_recognize(const sizes *all, const char *name) {
    for (size_t i = 0; i < all->count; i++) {
        if (strncmp(all->items[i].name, name, strlen(name)) == 0) {
            return true;
        }
    }
    return false;
}

void sizes_learn(sizes *all, const lnr_port *input, const lnr_tensor *tensor) {
    if (lnr_tensor_rank(tensor) != lnr_port_rank(input)) {
        return; // The run reports it.
    }
    for (int axis = 0; axis < lnr_port_rank(input); axis++) {
        free_size *size = find_axis(all, input, axis);
        int64_t value = lnr_tensor_shape(tensor)[axis];
        if (size && size->origin == SIZE_FROM_OPTION && size->value != value) {
            fail_usage("--dim sets \"%s\" to %" PRId64 ", but the file for input \"%s\" makes it "
                       "%" PRId64,
                       size->name, size->value, lnr_port_name(input), value);
        }
        // Files may disagree with each other, since a model's names are often wrong.
        if (size && size->origin == SIZE_DEFAULT) {
            size->value = value;
            size->origin = SIZE_FROM_FILE;
        }
    }
}

// The part that a size plays in a decoder, going by the names that exporters use:
// "sequence_length", "past_sequence_length", and for their sum "total_sequence_length" or
// "past_sequence_length + 1".
typedef enum role { ROLE_NONE, ROLE_NEW, ROLE_PAST, ROLE_TOTAL } role;

static role guess_role(const char *name) {
    if (strcasestr(name, "total")) {
        return ROLE_TOTAL;
    }
    if (strcasestr(name, "past")) {
        return strchr(name, '+') ? ROLE_TOTAL : ROLE_PAST;
    }
    return strcasestr(name, "seq") && !strcasestr(name, "encoder") ? ROLE_NEW : ROLE_NONE;
}

static free_size *find_role(const sizes *all, role wanted) {
    for (size_t i = 0; i < all->count; i++) {
        if (guess_role(all->items[i].name) == wanted) {
            return &all->items[i];
        }
    }
    return NULL;
}

void sizes_derive(sizes *all) {
    free_size *total = find_role(all, ROLE_TOTAL);
    free_size *past = find_role(all, ROLE_PAST);
    if (!total || !past) {
        return;
    }
    const free_size *fresh = find_role(all, ROLE_NEW);
    int64_t fresh_length = fresh ? fresh->value : 1;
    if (total->origin == SIZE_DEFAULT && past->value <= INT64_MAX - fresh_length) {
        total->value = past->value + fresh_length;
        total->origin = SIZE_DERIVED;
    } else if (past->origin == SIZE_DEFAULT && total->value >= fresh_length) {
        past->value = total->value - fresh_length;
        past->origin = SIZE_DERIVED;
    }
}

int64_t sizes_of_axis(const sizes *all, const lnr_port *input, int axis) {
    const free_size *size = find_axis(all, input, axis);
    return size ? size->value : lnr_port_size(input, axis);
}

int64_t sizes_past_length(const sizes *all) {
    const free_size *past = find_role(all, ROLE_PAST);
    return past ? past->value : 0;
}

char *sizes_describe(const sizes *all, size_origin origin) {
    char *list = NULL;
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].origin == origin) {
            append_item(&list, "%s=%" PRId64, all->items[i].name, all->items[i].value);
        }
    }
    return list;
}

char *sizes_describe_defaults(const sizes *all) {
    char *defaults = sizes_describe(all, SIZE_DEFAULT);
    if (defaults) {
        append(&defaults, " by default; --dim NAME=N sets a size");
    }
    return defaults;
}

void sizes_print_defaults(const sizes *all) {
    char *defaults = sizes_describe_defaults(all);
    if (defaults) {
        print_safely(stdout, defaults);
        putchar('\n');
    }
    free(defaults);
}

void sizes_to_json(const sizes *all, json *out) {
    json_open_object(out, "sizes");
    for (size_t i = 0; i < all->count; i++) {
        json_integer(out, all->items[i].name, all->items[i].value);
    }
    json_close_object(out);
    json_open_array(out, "default_sizes");
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].origin == SIZE_DEFAULT) {
            json_string(out, NULL, all->items[i].name);
        }
    }
    json_close_array(out);
}

void sizes_free(sizes *all) {
    for (size_t i = 0; i < all->count; i++) {
        free(all->items[i].name);
    }
    free(all->items);
}
