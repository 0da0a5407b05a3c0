// Operators that combine the elements of tensors that are broadcast to one shape.

#include "ops/carry.h"
#include "ops/families.h"

static lnr_status *infer_prelu(lnr_infer *infer) {
    LNR_TRY(lnr_infer_stretches_to(infer, 1, infer->inputs[0]));
    return lnr_infer_same_shape(infer);
}

// Arithmetic on carried elements. Each of these returns whether its result is certain. ------------

typedef bool combiner(lnr_dim a, lnr_dim b, lnr_dim *result);

static bool add(lnr_dim a, lnr_dim b, lnr_dim *result) {
    *result = lnr_dim_add(a, b);
    return lnr_carry_may_add(a, b);
}

static bool subtract(lnr_dim a, lnr_dim b, lnr_dim *result) {
    *result = lnr_dim_sub(a, b);
    return lnr_carry_may_add(a, b);
}

static bool multiply(lnr_dim a, lnr_dim b, lnr_dim *result) {
    *result = lnr_dim_mul(a, b);
    return lnr_carry_may_multiply(a, b);
}

static bool minimum(lnr_dim a, lnr_dim b, lnr_dim *result) {
    *result = lnr_dim_min(a, b);
    return true;
}

static bool maximum(lnr_dim a, lnr_dim b, lnr_dim *result) {
    *result = lnr_dim_max(a, b);
    return true;
}

// 1 or -1, whichever makes the element not negative, or 0 if there is no proof of either.
static int sign_of(lnr_dim element) {
    if (lnr_dim_provably_not_negative(element)) {
        return 1;
    }
    bool negates = !lnr_dim_is(element, INT64_MIN);
    return negates && lnr_dim_provably_at_most(element, lnr_dim_of(0)) ? -1 : 0;
}

// Div truncates, which is floor division only on magnitudes. A dividend that may have either sign,
// as PyTorch's `(size - 1) / stride` may, is divided as its parts above and below zero.
static bool divide(lnr_dim a, lnr_dim b, lnr_dim *result) {
    const lnr_dim zero = lnr_dim_of(0), a_sign = lnr_dim_of(sign_of(a));
    const lnr_dim b_sign = lnr_dim_of(sign_of(b)), divisor = lnr_dim_mul(b, b_sign);
    lnr_dim quotient =
        a_sign.value
            ? lnr_dim_mul(a_sign, lnr_dim_floor_div(lnr_dim_mul(a, a_sign), divisor))
            : lnr_dim_sub(lnr_dim_floor_div(lnr_dim_max(a, zero), divisor),
                          lnr_dim_floor_div(lnr_dim_max(lnr_dim_sub(zero, a), zero), divisor));
    *result = lnr_dim_mul(b_sign, quotient);
    return !lnr_dim_is(divisor, 0) && !lnr_dim_is(a, INT64_MIN);
}

static bool remainder_after(lnr_dim quotient, lnr_dim a, lnr_dim b, lnr_dim *result) {
    lnr_dim taken = lnr_dim_mul(quotient, b);
    *result = lnr_dim_sub(a, taken);
    return lnr_carry_fits(taken, LNR_INT64);
}

static bool truncated_remainder(lnr_dim a, lnr_dim b, lnr_dim *result) {
    lnr_dim quotient;
    return divide(a, b, &quotient) && remainder_after(quotient, a, b, result);
}

static bool floored_remainder(lnr_dim a, lnr_dim b, lnr_dim *result) {
    return lnr_dim_provably_not_negative(b) && !lnr_dim_is(b, 0) &&
           remainder_after(lnr_dim_floor_div(a, b), a, b, result);
}

static bool decide(bool proved, bool disproved, lnr_dim *result) {
    *result = lnr_dim_of(proved);
    return proved || disproved;
}

static bool equal(lnr_dim a, lnr_dim b, lnr_dim *result) {
    return decide(lnr_dim_equal(a, b), lnr_dim_provably_differs(a, b), result);
}

static bool less(lnr_dim a, lnr_dim b, lnr_dim *result) {
    return decide(lnr_dim_provably_less(a, b), lnr_dim_provably_at_most(b, a), result);
}

static bool at_most(lnr_dim a, lnr_dim b, lnr_dim *result) {
    return decide(lnr_dim_provably_at_most(a, b), lnr_dim_provably_less(b, a), result);
}

static bool greater(lnr_dim a, lnr_dim b, lnr_dim *result) {
    return less(b, a, result);
}

static bool at_least(lnr_dim a, lnr_dim b, lnr_dim *result) {
    return at_most(b, a, result);
}

static bool carry_folded(combiner *combine, const lnr_infer *infer, lnr_dim *elements) {
    const lnr_type *output = &infer->outputs[0];
    if (!lnr_carry_broadcast(infer, 0, elements)) {
        return false;
    }
    for (int index = 1; index < infer->node->input_count; index++) {
        lnr_dim operands[LNR_MAX_CARRIED];
        if (!lnr_carry_broadcast(infer, index, operands)) {
            return false;
        }
        for (int64_t i = 0; i < lnr_type_count(output); i++) {
            if (!combine(elements[i], operands[i], &elements[i]) ||
                !lnr_carry_fits(elements[i], output->dtype)) {
                return false;
            }
        }
    }
    return true;
}

#define DEFINE_CARRY(combine)                                                                      \
    static bool carry_##combine(const lnr_infer *infer, lnr_dim *elements) {                       \
        return carry_folded(combine, infer, elements);                                             \
    }

DEFINE_CARRY(add)
DEFINE_CARRY(subtract)
DEFINE_CARRY(multiply)
DEFINE_CARRY(divide)
DEFINE_CARRY(minimum)
DEFINE_CARRY(maximum)
DEFINE_CARRY(equal)
DEFINE_CARRY(less)
DEFINE_CARRY(at_most)
DEFINE_CARRY(greater)
DEFINE_CARRY(at_least)

static bool carry_mod(const lnr_infer *infer, lnr_dim *elements) {
    bool truncates = lnr_node_int(infer->node, "fmod");
    return carry_folded(truncates ? truncated_remainder : floored_remainder, infer, elements);
}

static bool carry_where(const lnr_infer *infer, lnr_dim *elements) {
    lnr_dim conditions[LNR_MAX_CARRIED];
    lnr_dim others[LNR_MAX_CARRIED];
    if (!lnr_carry_broadcast(infer, 0, conditions) || !lnr_carry_broadcast(infer, 1, elements) ||
        !lnr_carry_broadcast(infer, 2, others)) {
        return false;
    }
    for (int64_t i = 0; i < lnr_type_count(&infer->outputs[0]); i++) {
        if (!lnr_dim_is_int(conditions[i])) {
            return false;
        }
        elements[i] = conditions[i].value ? elements[i] : others[i];
    }
    return true;
}

// The table ---------------------------------------------------------------------------------------

static const lnr_formal two_inputs[] = {{"A", LNR_T}, {"B", LNR_T}, {0}};
static const lnr_formal many_inputs[] = {{"data", LNR_T, LNR_VARIADIC}, {0}};
static const lnr_formal same_output[] = {{"C", LNR_T}, {0}};
static const lnr_formal bool_output[] = {{"C", LNR_U}, {0}};

// The start of a row, and of the three commonest kinds of row.
#define BROADCASTS(op_name, opset)                                                                 \
    .name = (op_name), .since = (opset), .flags = LNR_ELEMENTWISE, .infer = lnr_infer_broadcast_all
#define BINARY(op_name, opset, dtypes)                                                             \
    BROADCASTS(op_name, opset), .inputs = two_inputs, .outputs = same_output, .types = {dtypes}
#define VARIADIC(op_name, opset, dtypes)                                                           \
    BROADCASTS(op_name, opset), .inputs = many_inputs, .outputs = same_output, .types = {dtypes}
#define COMPARISON(op_name, opset, dtypes)                                                         \
    BROADCASTS(op_name, opset), .inputs = two_inputs, .outputs = bool_output,                      \
        .types = {dtypes, LNR_ONLY(LNR_BOOL)}

static const char *const directions[] = {"LEFT", "RIGHT", NULL};

const lnr_op lnr_binary_ops[] = {
    {BINARY("Add", 1, LNR_NUMBERS), .carry = carry_add},
    {BINARY("Sub", 1, LNR_NUMBERS), .carry = carry_subtract},
    {BINARY("Mul", 1, LNR_NUMBERS), .carry = carry_multiply},
    {BINARY("Div", 1, LNR_NUMBERS), .carry = carry_divide},
    {BINARY("Mod", 10, LNR_NUMBERS), .parameters = LNR_PARAMETERS(LNR_INT("fmod", 0)),
     .carry = carry_mod},
    {BINARY("And", 1, LNR_ONLY(LNR_BOOL)), .carry = carry_minimum},
    {BINARY("Or", 1, LNR_ONLY(LNR_BOOL)), .carry = carry_maximum},
    {BINARY("Xor", 1, LNR_ONLY(LNR_BOOL))},
    {BINARY("BitwiseAnd", 18, LNR_INTEGERS)},
    {BINARY("BitwiseOr", 18, LNR_INTEGERS)},
    {BINARY("BitwiseXor", 18, LNR_INTEGERS)},
    {BINARY("BitShift", 11, LNR_INTEGERS),
     .parameters = LNR_PARAMETERS({{"direction", LNR_ATTRIBUTE_STRING}, LNR_REQUIRED, directions})},
    {VARIADIC("Min", 1, LNR_NUMBERS), .carry = carry_minimum},
    {VARIADIC("Max", 1, LNR_NUMBERS), .carry = carry_maximum},
    {VARIADIC("Sum", 1, LNR_FLOATS)},
    {VARIADIC("Mean", 1, LNR_FLOATS)},
    {COMPARISON("Equal", 1, LNR_REALS | LNR_ONLY(LNR_STRING)), .carry = carry_equal},
    {COMPARISON("Less", 1, LNR_NUMBERS), .carry = carry_less},
    {COMPARISON("LessOrEqual", 12, LNR_NUMBERS), .carry = carry_at_most},
    {COMPARISON("Greater", 1, LNR_NUMBERS), .carry = carry_greater},
    {COMPARISON("GreaterOrEqual", 12, LNR_NUMBERS), .carry = carry_at_least},
    {
        BROADCASTS("Pow", 1),
        .inputs = LNR_FORMALS({"X", LNR_T}, {"Y", LNR_U}),
        .outputs = same_output,
        .types = {LNR_FLOATS | LNR_INDICES, LNR_NUMBERS},
    },
    {
        BROADCASTS("Where", 9),
        .inputs = LNR_FORMALS({"condition", LNR_U}, {"X", LNR_T}, {"Y", LNR_T}),
        .outputs = same_output,
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_BOOL)},
        .carry = carry_where,
    },
    {
        .name = "PRelu",
        .since = 1,
        .flags = LNR_ELEMENTWISE,
        .inputs = LNR_FORMALS({"X", LNR_T}, {"slope", LNR_T}),
        .outputs = same_output,
        .types = {LNR_FLOATS | LNR_INDICES | LNR_ONLY(LNR_UINT32) | LNR_ONLY(LNR_UINT64)},
        .infer = infer_prelu,
    },
    {0},
};
