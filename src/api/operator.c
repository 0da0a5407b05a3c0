// The public functions that add an operator, and those that its shape rule calls.

#include <inttypes.h>

#include "api/session.h"

lnr_status *lnr_options_add_operator(lnr_options *options, const char *name, unsigned flags,
                                     lnr_rule_function *rule, lnr_work_function *kernel,
                                     void *user_data, void (*release)(void *)) {
    LNR_REQUIRE(options);
    LNR_REQUIRE(name);
    LNR_REQUIRE(rule);
    LNR_REQUIRE(kernel);
    if (!name[0] || strncmp(name, "lanner.", strlen("lanner.")) == 0) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "the operator is named \"%s\", but needs a name in a domain of your own",
                        name);
    }
    if (flags & ~(unsigned)LNR_OPERATOR_SIZED_BY_DATA) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "the operator \"%s\" has the unknown flags %#x", name,
                        flags);
    }
    LNR_TRY(lnr_user_ops_add(&options->operators, name, flags ? LNR_SIZED_BY_DATA : 0));
    options->operators->rule = rule;
    options->operators->kernel = kernel;
    options->operators->user_data = user_data;
    options->operators->release = release;
    return NULL;
}

lnr_status *lnr_operator_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lnr_status *status = lnr_fail_with_list(LNR_OPERATOR_FAILED, format, arguments);
    va_end(arguments);
    return status;
}

static const lnr_type *input_type(const lnr_rule *rule, size_t index) {
    static const lnr_type absent = {LNR_UNKNOWN_DTYPE, LNR_UNKNOWN_RANK};
    const lnr_infer *infer = rule->infer;
    bool is_present = index < (size_t)infer->node->input_count && infer->inputs[index];
    return is_present ? infer->inputs[index] : &absent;
}

lnr_dtype lnr_rule_input_dtype(const lnr_rule *rule, size_t index) {
    return input_type(rule, index)->dtype;
}

int lnr_rule_input_rank(const lnr_rule *rule, size_t index) {
    return input_type(rule, index)->rank;
}

lnr_dim lnr_rule_input_size(const lnr_rule *rule, size_t index, int axis) {
    const lnr_type *type = input_type(rule, index);
    return axis >= 0 && axis < type->rank ? type->shape[axis] : lnr_dim_of(-1);
}

static lnr_status *take_type(const lnr_infer *infer, lnr_dtype dtype, int rank,
                             const lnr_dim *shape, lnr_type *type) {
    if (!lnr_dtype_in(dtype, LNR_ANY_DTYPE)) {
        return lnr_operator_fail("%s is no type of a tensor", lnr_dtype_name(dtype));
    }
    if (rank < LNR_UNKNOWN_RANK || rank > LNR_MAX_RANK) {
        return lnr_operator_fail("the rank is %d, but must be from -1 to %d", rank, LNR_MAX_RANK);
    }
    *type = (lnr_type){dtype, rank};
    for (int axis = 0; axis < rank; axis++) {
        lnr_dim size = shape ? shape[axis] : lnr_dim_of(-1);
        if (lnr_dim_is_int(size) && size.value < -1) {
            return lnr_operator_fail("axis %d has the size %" PRId64, axis, size.value);
        }
        if (!lnr_dim_is_int(size) && !(infer->dims && lnr_dim_belongs_to(size, infer->dims))) {
            return lnr_operator_fail("axis %d has a size from another graph or call", axis);
        }
        bool is_open = lnr_dim_is(size, -1) && infer->dims;
        type->shape[axis] = is_open ? lnr_dim_unknown(infer->dims) : size;
    }
    return NULL;
}

lnr_status *lnr_rule_set_output(lnr_rule *rule, size_t index, lnr_dtype dtype, int rank,
                                const lnr_dim *shape) {
    const lnr_infer *infer = rule->infer;
    if (index >= (size_t)infer->node->output_count) {
        return NULL;
    }
    lnr_type type;
    LNR_TRY(lnr_status_within(take_type(infer, dtype, rank, shape, &type),
                              "the shape rule's output %zu", index));
    infer->outputs[index] = type;
    return NULL;
}
