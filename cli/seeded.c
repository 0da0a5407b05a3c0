// Makes up an input that a real model will accept. Integers are mostly indices, which must be in
// range, and a model's file does not give the range; so the input's name decides.

#include "seeded.h"

#include <stdlib.h>
#include <string.h>

#include "describe.h"
#include "fail.h"

typedef enum pattern { FRACTIONS, BITS, TOKENS, BYTES, POSITIONS, ONES, ZEROS } pattern;

static const char *const descriptions[] = {
    [FRACTIONS] = "seeded, 0 to 1",
    [BITS] = "seeded, 0 or 1",
    [TOKENS] = "seeded, 0 to 9",
    [BYTES] = "seeded, 0 to 127",
    [POSITIONS] = "positions",
    [ONES] = "ones",
    [ZEROS] = "zeros",
};

// For inputs that are not floating-point. The first word that is found in the name wins.
static const struct {
    const char *word;
    pattern values;
} conventions[] = {
    {"use_cache", ONES}, {"length", ONES}, {"position", POSITIONS}, {"type_id", ZEROS},
    {"segment", ZEROS},  {"ids", TOKENS},  {"token", TOKENS},
};

static pattern choose_pattern(const char *name, lnr_dtype dtype) {
    if (dtype == LNR_STRING) {
        return TOKENS;
    }
    if (strcasestr(name, "mask")) {
        return ONES;
    }
    if (is_floating(dtype) || is_complex(dtype)) {
        return FRACTIONS;
    }
    for (size_t i = 0; i < sizeof conventions / sizeof *conventions; i++) {
        if (strcasestr(name, conventions[i].word)) {
            return conventions[i].values;
        }
    }
    return dtype == LNR_UINT8 || dtype == LNR_INT8 ? BYTES : BITS;
}

uint64_t seeded_stream(uint64_t seed, const char *name) {
    for (const char *letter = name; *letter; letter++) {
        seed = (seed ^ (unsigned char)*letter) * 0x100000001b3;
    }
    return seed;
}

// Steele, Lea and Flood's SplitMix64.
double seeded_fraction(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15;
    uint64_t bits = *state;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (double)(bits >> 40) * 0x1p-24;
}

static double make_value(pattern values, double fraction, double position) {
    switch (values) {
    case FRACTIONS:
        return fraction;
    case BITS:
        return (int)(fraction * 2);
    case TOKENS:
        return (int)(fraction * 10);
    case BYTES:
        return (int)(fraction * 128);
    case POSITIONS:
        return position;
    case ONES:
        return 1;
    case ZEROS:
        break;
    }
    return 0;
}

// A string is a digit, and a complex number is real.
static void set_element(lnr_tensor *tensor, size_t index, double value) {
    static const char digits[] = "0123456789";
    void *data = lnr_tensor_data(tensor);
    switch (lnr_tensor_dtype(tensor)) {
    case LNR_STRING:
        ((lnr_string *)data)[index] = (lnr_string){&digits[(int)value], 1};
        break;
    case LNR_COMPLEX64:
        ((float *)data)[2 * index] = (float)value;
        break;
    case LNR_COMPLEX128:
        ((double *)data)[2 * index] = value;
        break;
    default:
        lnr_tensor_set(tensor, index, value);
    }
}

static lnr_tensor *create_tensor(const lnr_port *input, const sizes *chosen) {
    const char *name = lnr_port_name(input);
    int rank = lnr_port_rank(input);
    if (rank < 0) {
        fail_usage("the model gives input \"%s\" no shape, so it needs a file: %s=FILE", name,
                   name);
    }
    int64_t *shape = allocate((size_t)rank, sizeof *shape);
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = sizes_of_axis(chosen, input, axis);
    }
    lnr_tensor *tensor = NULL;
    lnr_status *status = lnr_tensor_create(lnr_port_dtype(input), rank, shape, &tensor);
    if (status) {
        fail("input \"%s\": %s", name, lnr_status_message(status));
    }
    free(shape);
    return tensor;
}

lnr_tensor *seeded_input(const lnr_port *input, const sizes *chosen, uint64_t seed,
                         const char **description) {
    lnr_tensor *tensor = create_tensor(input, chosen);
    pattern values = choose_pattern(lnr_port_name(input), lnr_port_dtype(input));

    // A stream for each name, so that giving one input a file leaves the others as they were.
    uint64_t state = seeded_stream(seed, lnr_port_name(input));

    size_t row_length = last_size(tensor);
    double first_position = (double)sizes_past_length(chosen);
    for (size_t i = 0, count = lnr_tensor_count(tensor); i < count; i++) {
        double position = first_position + (double)(i % row_length);
        set_element(tensor, i, make_value(values, seeded_fraction(&state), position));
    }
    *description = descriptions[values];
    return tensor;
}
