// Reference kernels that combine broadcast tensors element by element.

#include <inttypes.h>
#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "backends/reference/walk.h"

// Operations --------------------------------------------------------------------------------------

// The exponent may be of another kind than the base.
static lnr_number power(lnr_number base, lnr_number exponent) {
    if (base.kind == LNR_REAL || exponent.kind == LNR_REAL) {
        return lnr_real(pow(lnr_number_to_double(base), lnr_number_to_double(exponent)));
    }
    if (lnr_number_is_negative(exponent) && base.integer != 1 && base.integer != -1) {
        return lnr_integer(0);
    }
    lnr_number result = lnr_integer(1);
    for (uint64_t bits = exponent.bits; bits; bits >>= 1) {
        result = bits & 1 ? lnr_number_multiply(result, base) : result;
        base = lnr_number_multiply(base, base);
    }
    return result;
}

static lnr_number prelu(lnr_number x, lnr_number slope) {
    return lnr_number_is_negative(x) ? lnr_number_multiply(x, slope) : x;
}

static lnr_number equal(lnr_number a, lnr_number b) {
    return lnr_integer(lnr_number_equal(a, b));
}

static lnr_number less(lnr_number a, lnr_number b) {
    return lnr_integer(lnr_number_less(a, b));
}

static lnr_number at_most(lnr_number a, lnr_number b) {
    return lnr_integer(lnr_number_less(a, b) || lnr_number_equal(a, b));
}

static lnr_number greater(lnr_number a, lnr_number b) {
    return less(b, a);
}

static lnr_number at_least(lnr_number a, lnr_number b) {
    return at_most(b, a);
}

static lnr_number bitwise_and(lnr_number a, lnr_number b) {
    return lnr_integer(a.integer & b.integer);
}

static lnr_number bitwise_or(lnr_number a, lnr_number b) {
    return lnr_integer(a.integer | b.integer);
}

static lnr_number bitwise_xor(lnr_number a, lnr_number b) {
    return lnr_integer(a.integer ^ b.integer);
}

// A negative distance shifts every bit out, as one that is too long does.
static lnr_number shift_left(lnr_number x, lnr_number distance) {
    x.bits = distance.bits < 64 ? x.bits << distance.bits : 0;
    return x;
}

static lnr_number shift_right(lnr_number x, lnr_number distance) {
    uint64_t sign = lnr_number_is_negative(x) ? UINT64_MAX : 0;
    x.bits = distance.bits < 64 ? ((x.bits ^ sign) >> distance.bits) ^ sign : sign;
    return x;
}

// Kernels -----------------------------------------------------------------------------------------

// Taking the output a block at a time lets any number of inputs be combined with one rounding.
enum { BLOCK = 256 };

// Reads the elements of an input that belong to the block at `first`, and returns how many.
static int64_t read_block(const lnr_call *call, int index, int64_t first, lnr_number *block) {
    const lnr_view *input = call->inputs[index];
    int64_t count = lnr_min(BLOCK, lnr_view_count(call->outputs[0]) - first);
    lnr_walk walk = lnr_walk_from(lnr_view_broadcast(input, call->outputs[0]), first);
    for (int64_t i = 0; i < count; i++) {
        block[i] = lnr_number_load(input, lnr_walk_next(&walk));
    }
    return count;
}

typedef struct folding {
    lnr_operation *combine;
    bool averages;
} folding;

static lnr_status *fold(const lnr_call *call, folding how) {
    const lnr_view *output = call->outputs[0];
    int inputs = call->node->input_count;
    lnr_number results[BLOCK];
    lnr_number operands[BLOCK];
    for (int64_t first = 0; first < lnr_view_count(output); first += BLOCK) {
        int64_t count = read_block(call, 0, first, results);
        for (int index = 1; index < inputs; index++) {
            read_block(call, index, first, operands);
            for (int64_t i = 0; i < count; i++) {
                results[i] = how.combine(results[i], operands[i]);
            }
        }
        for (int64_t i = 0; i < count; i++) {
            lnr_number_store(output, first + i,
                             how.averages ? lnr_real(results[i].real / inputs) : results[i]);
        }
    }
    return NULL;
}

static lnr_status *run_fold(const lnr_call *call) {
    return fold(call, *(const folding *)call->kernel->detail);
}

static lnr_status *divide_with(const lnr_call *call, lnr_operation *divide) {
    const lnr_view *divisors = call->inputs[1];
    int64_t count = lnr_dtype_in(divisors->dtype, LNR_INTEGERS) ? lnr_view_count(divisors) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (lnr_number_load(divisors, i).bits == 0) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "integer division by zero: element %" PRId64 " of B is 0", i);
        }
    }
    return fold(call, (folding){divide});
}

static lnr_status *run_div(const lnr_call *call) {
    return divide_with(call, lnr_number_divide);
}

static lnr_status *run_mod(const lnr_call *call) {
    bool truncates = lnr_node_int(call->node, "fmod");
    return divide_with(call, truncates ? lnr_number_remainder : lnr_number_modulus);
}

static lnr_status *run_bit_shift(const lnr_call *call) {
    bool right = lnr_node_choice(call->node, "direction");
    return fold(call, (folding){right ? shift_right : shift_left});
}

static lnr_status *run_equal(const lnr_call *call) {
    const lnr_view *a = call->inputs[0], *b = call->inputs[1], *output = call->outputs[0];
    if (a->dtype != LNR_STRING) {
        return fold(call, (folding){equal});
    }
    lnr_walk in_a = lnr_walk_from(lnr_view_broadcast(a, output), 0);
    lnr_walk in_b = lnr_walk_from(lnr_view_broadcast(b, output), 0);
    const lnr_string *left = a->data, *right = b->data;
    for (int64_t i = 0, count = lnr_view_count(output); i < count; i++) {
        ((uint8_t *)output->data)[i] =
            lnr_same_strings(left + lnr_walk_next(&in_a), right + lnr_walk_next(&in_b), 1);
    }
    return NULL;
}

static lnr_status *run_where(const lnr_call *call) {
    const lnr_view *output = call->outputs[0];
    lnr_walk walks[3];
    for (int i = 0; i < 3; i++) {
        walks[i] = lnr_walk_from(lnr_view_broadcast(call->inputs[i], output), 0);
    }
    const uint8_t *conditions = call->inputs[0]->data;
    const char *if_true = call->inputs[1]->data;
    const char *if_false = call->inputs[2]->data;
    int64_t size = (int64_t)lnr_dtype_size(output->dtype);
    int64_t count = lnr_view_count(output);
    for (int64_t i = 0; i < count; i++) {
        const char *x = if_true + lnr_walk_next(&walks[1]) * size;
        const char *y = if_false + lnr_walk_next(&walks[2]) * size;
        memcpy((char *)output->data + i * size, conditions[lnr_walk_next(&walks[0])] ? x : y,
               (size_t)size);
    }
    return NULL;
}

// clang-format off
#define FOLD(op, ...) {op, LNR_ANY_DTYPE, run_fold, &(const folding){__VA_ARGS__}}
// clang-format on

const lnr_kernel lnr_reference_binary_kernels[] = {
    FOLD("Add", lnr_number_add),
    FOLD("Sub", lnr_number_subtract),
    FOLD("Mul", lnr_number_multiply),
    FOLD("Pow", power),
    FOLD("PRelu", prelu),
    FOLD("Min", lnr_number_min),
    FOLD("Max", lnr_number_max),
    FOLD("Sum", lnr_number_add),
    FOLD("Mean", lnr_number_add, .averages = true),
    FOLD("Less", less),
    FOLD("LessOrEqual", at_most),
    FOLD("Greater", greater),
    FOLD("GreaterOrEqual", at_least),
    FOLD("And", bitwise_and),
    FOLD("Or", bitwise_or),
    FOLD("Xor", bitwise_xor),
    FOLD("BitwiseAnd", bitwise_and),
    FOLD("BitwiseOr", bitwise_or),
    FOLD("BitwiseXor", bitwise_xor),
    {"Equal", LNR_ANY_DTYPE, run_equal},
    {"Div", LNR_ANY_DTYPE, run_div},
    {"Mod", LNR_ANY_DTYPE, run_mod},
    {"BitShift", LNR_ANY_DTYPE, run_bit_shift},
    {"Where", LNR_ANY_DTYPE, run_where},
    {0},
};
