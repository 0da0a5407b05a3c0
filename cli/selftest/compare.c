// Judges a device's output by the reference's.

#include "compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../describe.h"
#include "../text.h"

// Repeated, it is a huge number in every type. A NaN would pass where the reference has one.
// Given the option "device.testing", the library fills a device's working memory with it too.
enum { POISON = 0x7b };

void poison(lnr_tensor *tensor) {
    size_t size = lnr_tensor_count(tensor) * lnr_dtype_size(lnr_tensor_dtype(tensor));
    if (size) {
        memset(lnr_tensor_data(tensor), POISON, size);
    }
}

static const uint8_t *bytes_of(const lnr_tensor *tensor, size_t index) {
    const uint8_t *data = lnr_tensor_data(tensor);
    return data + index * lnr_dtype_size(lnr_tensor_dtype(tensor));
}

static bool is_poisoned(const lnr_tensor *tensor, size_t index) {
    for (size_t i = 0; i < lnr_dtype_size(lnr_tensor_dtype(tensor)); i++) {
        if (bytes_of(tensor, index)[i] != POISON) {
            return false;
        }
    }
    return true;
}

static double precision_of(const char *type) {
    return strcmp(type, "bfloat16") == 0 ? 1.6e-2 : strcmp(type, "float16") == 0 ? 2e-3 : 1e-5;
}

// The error that a float is allowed: `fixed`, or `share` of its magnitude if that is more.
typedef struct allowance {
    double fixed, share;
} allowance;

static allowance find_allowance(const variant *tested, const lnr_tensor *expected) {
    // A wide output of narrow inputs may have been narrow on its way.
    double precision = fmax(precision_of(lnr_dtype_name(lnr_tensor_dtype(expected))),
                            precision_of(tested->type ? tested->type : ""));
    switch (tested->source->tolerance) {
    case EXACT:
        return (allowance){0, 0};
    case RELATIVE:
        return (allowance){precision, precision};
    case CLOSE:
        break;
    }
    double largest = 0;
    for (size_t i = 0, count = lnr_tensor_count(expected); i < count; i++) {
        double value = lnr_tensor_get(expected, i);
        largest = isfinite(value) ? fmax(largest, fabs(value)) : largest;
    }
    return (allowance){precision * largest, 0};
}

// As a multiple of what is allowed.
static double measure_error(const lnr_tensor *found, const lnr_tensor *expected, size_t index,
                            allowance allowed) {
    lnr_dtype dtype = lnr_tensor_dtype(expected);
    if (!is_floating(dtype)) {
        int order =
            memcmp(bytes_of(found, index), bytes_of(expected, index), lnr_dtype_size(dtype));
        return order == 0 ? 0 : INFINITY;
    }
    double a = lnr_tensor_get(found, index), b = lnr_tensor_get(expected, index);
    if (a == b || (isnan(a) && isnan(b))) {
        return 0;
    }
    double bound = fmax(allowed.fixed, allowed.share * fabs(b));
    return isfinite(a) && isfinite(b) && bound > 0 ? fabs(a - b) / bound : INFINITY;
}

static void append_position(char **text, const lnr_tensor *tensor, size_t index) {
    size_t stride = lnr_tensor_count(tensor);
    append(text, "[");
    for (int axis = 0; axis < lnr_tensor_rank(tensor); axis++) {
        stride /= (size_t)lnr_tensor_shape(tensor)[axis];
        append(text, "%s%zu", axis ? ", " : "", index / stride);
        index %= stride;
    }
    append(text, "]");
}

char *compare(const variant *tested, const lnr_binding *output, const lnr_tensor *expected,
              double *worst) {
    const lnr_tensor *found = output->tensor;
    allowance allowed = find_allowance(tested, expected);
    size_t count = lnr_tensor_count(expected), wrong = 0, first = 0;
    for (size_t i = 0; i < count; i++) {
        double error = measure_error(found, expected, i, allowed);
        *worst = fmax(*worst, error);
        if (error > 1 && wrong++ == 0) {
            first = i;
        }
    }
    if (!wrong) {
        return NULL;
    }
    char *message = NULL, *shape = describe_shape(expected);
    append(&message, "%s %s has %zu wrong element%s, and %s", output->name, shape, wrong,
           wrong == 1 ? "" : "s", output->name);
    free(shape);
    append_position(&message, expected, first);
    if (is_poisoned(found, first)) {
        append(&message, " was never written");
    } else {
        append(&message, " is %.9g", lnr_tensor_get(found, first));
    }
    append(&message, ", where the reference has %.9g", lnr_tensor_get(expected, first));
    return message;
}
