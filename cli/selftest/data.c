// Seeds the constants and the inputs of a variant, as its case asks.

#include "data.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../describe.h"
#include "../seeded.h"
#include "../text.h"

#define HEADER "<opset_import: [\"\": 29, \"com.microsoft\": 1]> selftest "

typedef struct recipe {
    double low, high;
    bool whole, nonzero, special, masked, constant;
} recipe;

void check_case(const variant *tested, lnr_status *status) {
    if (status) {
        fail("case %s is faulty: %s\n    %s", tested->name, lnr_status_message(status),
             tested->model);
    }
}

// Recipes -----------------------------------------------------------------------------------------

static bool is_unsigned(lnr_dtype dtype) {
    return dtype == LNR_BOOL || *lnr_dtype_name(dtype) == 'u';
}

static bool read_range(recipe *wanted, char *word) {
    // The dots go first, since "1." is a number too.
    char *dots = strstr(word, "..");
    if (dots) {
        *dots = '\0';
    }
    char *low_end = NULL, *high_end = NULL;
    wanted->low = strtod(word, &low_end);
    wanted->high = strtod(dots ? dots + 2 : word, &high_end);
    return !*low_end && !*high_end;
}

static void read_terms(const variant *tested, const char *text, recipe *wanted) {
    words terms = words_split(text, ' ');
    for (size_t i = 0; i < terms.count; i++) {
        char *term = terms.items[i];
        bool *flag = strcmp(term, "whole") == 0      ? &wanted->whole
                     : strcmp(term, "nonzero") == 0  ? &wanted->nonzero
                     : strcmp(term, "special") == 0  ? &wanted->special
                     : strcmp(term, "masked") == 0   ? &wanted->masked
                     : strcmp(term, "constant") == 0 ? &wanted->constant
                                                     : NULL;
        if (flag) {
            *flag = true;
        } else if (!read_range(wanted, term)) {
            fail("case %s is faulty: \"%s\" is no way to seed an input", tested->name, text);
        }
    }
    words_free(&terms);
}

// A slip in a name would quietly weaken the case.
static void check_names(const variant *tested, const char *text) {
    words names = words_split(text, ' ');
    for (size_t i = 0; i < names.count; i++) {
        if (!find_word(tested->model, names.items[i])) {
            fail("case %s is faulty: it has no input \"%s\"", tested->name, names.items[i]);
        }
    }
    words_free(&names);
}

static recipe find_recipe(const variant *tested, const lnr_port *input) {
    lnr_dtype dtype = lnr_port_dtype(input);
    double reach = is_floating(dtype) || dtype == LNR_BOOL ? 1 : 9;
    recipe wanted = {is_unsigned(dtype) ? 0 : -reach, reach};
    words clauses = words_split(tested->inputs, ';');
    for (size_t i = 0; i < clauses.count; i++) {
        char *colon = strchr(clauses.items[i], ':');
        if (!colon) {
            fail("case %s is faulty: expected NAME: ..., but found \"%s\"", tested->name,
                 clauses.items[i]);
        }
        *colon = '\0';
        check_names(tested, clauses.items[i]);
        if (find_word(clauses.items[i], lnr_port_name(input))) {
            read_terms(tested, colon + 1, &wanted);
        }
    }
    words_free(&clauses);
    return wanted;
}

// Tensors -----------------------------------------------------------------------------------------

// Through the bytes, since a double cannot hold the greatest of 64 bits.
static void set_extreme(lnr_tensor *tensor, size_t index, bool greatest) {
    lnr_dtype dtype = lnr_tensor_dtype(tensor);
    size_t size = lnr_dtype_size(dtype);
    uint8_t *bytes = (uint8_t *)lnr_tensor_data(tensor) + index * size;
    memset(bytes, greatest ? 0xff : 0, size);
    bytes[size - 1] ^= is_unsigned(dtype) ? 0 : 0x80;
}

static void set_special(lnr_tensor *tensor, size_t index, double fraction) {
    static const double floats[] = {NAN, INFINITY, -INFINITY, 0.0, -0.0};
    lnr_dtype dtype = lnr_tensor_dtype(tensor);
    if (is_floating(dtype)) {
        lnr_tensor_set(tensor, index, floats[(int)(fraction * 5)]);
    } else if (fraction < 1.0 / 3 || dtype == LNR_BOOL) {
        lnr_tensor_set(tensor, index, 0);
    } else {
        set_extreme(tensor, index, fraction < 2.0 / 3);
    }
}

static void fill(lnr_tensor *tensor, const recipe *wanted, uint64_t state) {
    bool whole = wanted->whole || !is_floating(lnr_tensor_dtype(tensor));
    for (size_t i = 0, count = lnr_tensor_count(tensor); i < count; i++) {
        double offset = seeded_fraction(&state) * (wanted->high - wanted->low + whole);
        lnr_tensor_set(tensor, i, whole ? floor(wanted->low + offset) : wanted->low + offset);
        double chance = seeded_fraction(&state);
        if (wanted->special && chance < 0.125) {
            set_special(tensor, i, chance * 8);
        } else if (wanted->masked && chance >= 0.75) {
            lnr_tensor_set(tensor, i, -INFINITY);
        }
        if (wanted->nonzero && lnr_tensor_get(tensor, i) == 0) {
            lnr_tensor_set(tensor, i, 1);
        }
    }
}

static int64_t find_size(const variant *tested, const lnr_port *input, int axis,
                         const char *assignments) {
    if (lnr_port_size(input, axis) >= 0) {
        return lnr_port_size(input, axis);
    }
    const char *name = lnr_port_size_name(input, axis);
    const char *found = name ? find_word(assignments, name) : NULL;
    if (!found || found[strlen(name)] != '=') {
        fail("case %s is faulty: axis %d of \"%s\" has no size", tested->name, axis,
             lnr_port_name(input));
    }
    return strtoll(found + strlen(name) + 1, NULL, 10);
}

lnr_tensor *data_input(const variant *tested, const lnr_port *input, const char *assignments,
                       uint64_t seed) {
    int rank = lnr_port_rank(input);
    if (rank < 0) {
        fail("case %s is faulty: \"%s\" has no shape", tested->name, lnr_port_name(input));
    }
    int64_t *shape = allocate((size_t)rank, sizeof *shape);
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = find_size(tested, input, axis, assignments);
    }
    lnr_tensor *tensor = NULL;
    check_case(tested, lnr_tensor_create(lnr_port_dtype(input), rank, shape, &tensor));
    free(shape);
    recipe wanted = find_recipe(tested, input);
    fill(tensor, &wanted, seeded_stream(seed, lnr_port_name(input)));
    return tensor;
}

// Models ------------------------------------------------------------------------------------------

// The textual syntax has the narrow floats as their bits.
static void write_element(FILE *text, const lnr_tensor *tensor, size_t index) {
    lnr_dtype dtype = lnr_tensor_dtype(tensor);
    size_t size = lnr_dtype_size(dtype);
    double value = lnr_tensor_get(tensor, index);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)lnr_tensor_data(tensor) + index * size, size);
    if (dtype == LNR_FLOAT32 || dtype == LNR_FLOAT64) {
        fprintf(text, "%.17g", value);
    } else if (is_floating(dtype) || value >= 0) {
        fprintf(text, "%" PRIu64, bits);
    } else {
        fprintf(text, "%.0f", value);
    }
}

// Gives "DECLARATION = {ELEMENTS}".
static char *write_initializer(const char *declaration, const lnr_tensor *tensor) {
    char *result = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&result, &size);
    if (!text) {
        fail("out of memory");
    }
    fprintf(text, "%s = {", declaration);
    for (size_t i = 0, count = lnr_tensor_count(tensor); i < count; i++) {
        fputs(i ? ", " : "", text);
        write_element(text, tensor, i);
    }
    fputc('}', text);
    if (fclose(text) != 0) {
        fail("out of memory");
    }
    return result;
}

// Consumes the text.
static lnr_graph *parse(const variant *tested, char *text) {
    lnr_graph *graph = NULL;
    check_case(tested, lnr_graph_load_memory(text, strlen(text), &graph));
    free(text);
    return graph;
}

// Sorts a list of inputs, as in "float[2] x, float[3] w", into those that stay and initializers.
static void sort_inputs(const variant *tested, const char *list, uint64_t seed, char **kept,
                        char **initializers) {
    char *text = NULL;
    append(&text, HEADER "(%s) => () {}", list);
    lnr_graph *ports = parse(tested, text);
    words declarations = words_split(list, ',');
    for (size_t i = 0; i < declarations.count; i++) {
        const lnr_port *input = lnr_graph_input(ports, i);
        if (!find_recipe(tested, input).constant) {
            append_item(kept, "%s", declarations.items[i]);
            continue;
        }
        lnr_tensor *tensor = data_input(tested, input, "", seed);
        char *initializer = write_initializer(declarations.items[i], tensor);
        append_item(initializers, "%s", initializer);
        free(initializer);
        lnr_tensor_free(tensor);
    }
    words_free(&declarations);
    lnr_graph_free(ports);
}

lnr_graph *data_graph(const variant *tested, uint64_t seed) {
    const char *start = strchr(tested->model, '(');
    const char *end = start ? strchr(start, ')') : NULL;
    const char *body = end ? strpbrk(end, "<{") : NULL;
    if (!body) {
        fail("case %s is faulty: expected (INPUTS) => (OUTPUTS) {NODES}", tested->name);
    }
    char *list = NULL, *kept = NULL, *initializers = NULL, *text = NULL;
    append(&list, "%.*s", (int)(end - start - 1), start + 1);
    sort_inputs(tested, list, seed, &kept, &initializers);

    append(&text, HEADER "(%s%.*s", kept ? kept : "", (int)(body - end), end);
    if (!initializers) {
        append(&text, "%s", body);
    } else if (*body == '<') {
        append(&text, "<%s, %s", initializers, body + 1);
    } else {
        append(&text, "<%s> %s", initializers, body);
    }
    free(initializers);
    free(kept);
    free(list);
    return parse(tested, text);
}
