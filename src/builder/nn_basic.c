// The small "nn." functions: activations, matrix products, and changes of shape.

#include <inttypes.h>
#include <math.h>

#include "builder/nn.h"

// Makes an operator on the call's first input its result.
static lnr_status *become(lnr_nn_call *call, const char *op_name, const lnr_attribute *attributes) {
    call->outputs[0] =
        lnr_emit(call->builder, op_name, LNR_INPUTS(lnr_nn_input(call, 0)), attributes);
    return NULL;
}

// Activations -------------------------------------------------------------------------------------

static lnr_status *expand_relu(lnr_nn_call *call) {
    bool never_negative = lnr_dtype_in(lnr_nn_input(call, 0)->type.dtype, LNR_UNSIGNED);
    return become(call, never_negative ? "Identity" : "Relu", NULL);
}

static lnr_status *expand_leaky_relu(lnr_nn_call *call) {
    return become(call, "LeakyRelu",
                  LNR_WITH(LNR_SET_FLOAT("alpha", lnr_node_float(call->node, "alpha"))));
}

static lnr_status *expand_gelu(lnr_nn_call *call) {
    return become(call, "Gelu", NULL);
}

static lnr_status *expand_silu(lnr_nn_call *call) {
    lnr_value *x = lnr_nn_input(call, 0);
    lnr_value *gate = lnr_emit(call->builder, "Sigmoid", LNR_INPUTS(x), NULL);
    call->outputs[0] = lnr_nn_apply(call->builder, "Mul", x, gate);
    return NULL;
}

static lnr_status *expand_softmax(lnr_nn_call *call) {
    lnr_nn_axes axis;
    LNR_TRY(lnr_nn_read_axes(call, "axis", lnr_nn_input(call, 0)->type.rank, &axis));
    return become(call, "Softmax", LNR_WITH(LNR_SET_INT("axis", axis.items[0])));
}

static lnr_status *expand_log(lnr_nn_call *call) {
    if (!lnr_node_attribute(call->node, "base")) {
        return become(call, "Log", NULL);
    }
    double base = lnr_node_float(call->node, "base");
    if (!isfinite(base) || base <= 0 || base == 1) {
        return lnr_refuse("base is %g, but must be a positive number other than 1", base);
    }
    lnr_builder *builder = call->builder;
    lnr_value *natural = lnr_emit(builder, "Log", LNR_INPUTS(lnr_nn_input(call, 0)), NULL);
    call->outputs[0] =
        lnr_nn_apply(builder, "Div", natural, lnr_nn_scalar_like(builder, log(base), natural));
    return NULL;
}

static lnr_status *expand_dropout(lnr_nn_call *call) {
    double rate = lnr_node_float(call->node, "rate");
    if (!(rate >= 0 && rate <= 1)) {
        return lnr_refuse("rate is %g, but must be from 0 to 1", rate);
    }
    if (call->node->output_count > 1) {
        call->outputs[1] = lnr_nn_ones_like(call->builder, lnr_nn_input(call, 0), 0);
    }
    return become(call, "Identity", NULL);
}

// Matrix products ---------------------------------------------------------------------------------

// MatMul takes no narrow integers. In int32 their products have the same low bits.
static lnr_value *multiply(lnr_builder *builder, lnr_value *a, lnr_value *b) {
    if (!a || !b) {
        return NULL;
    }
    lnr_dtype dtype = a->type.dtype != LNR_UNKNOWN_DTYPE ? a->type.dtype : b->type.dtype;
    if (lnr_dtype_in(dtype, LNR_INTEGERS) && lnr_dtype_size(dtype) < sizeof(int32_t)) {
        a = lnr_nn_cast(builder, a, LNR_INT32);
        b = lnr_nn_cast(builder, b, LNR_INT32);
    }
    return lnr_nn_cast(builder, lnr_nn_apply(builder, "MatMul", a, b), dtype);
}

// Refuses scalars, and a first input whose last size is not that of the second, `back` from its
// end.
static lnr_status *check_factors(const lnr_nn_call *call, int back, const char *left_items,
                                 const char *right_items) {
    const lnr_type *a = &lnr_nn_input(call, 0)->type, *b = &lnr_nn_input(call, 1)->type;
    if (a->rank == 0 || b->rank == 0) {
        return lnr_refuse("%s has rank 0, but needs at least one axis",
                          lnr_nn_input_name(call, a->rank != 0));
    }
    if (a->rank == LNR_UNKNOWN_RANK || b->rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    lnr_dim left = a->shape[a->rank - 1], right = b->shape[lnr_max(0, b->rank - back)];
    if (lnr_dim_provably_differs(left, right)) {
        return lnr_refuse("%s, of shape %s, has %s %s, but %s, of shape %s, has %s %s",
                          lnr_nn_input_name(call, 0), lnr_type_phrase(a).text,
                          lnr_dim_phrase(left).text, left_items, lnr_nn_input_name(call, 1),
                          lnr_type_phrase(b).text, lnr_dim_phrase(right).text, right_items);
    }
    return NULL;
}

static lnr_status *expand_matmul(lnr_nn_call *call) {
    LNR_TRY(check_factors(call, 2, "columns", "rows"));
    call->outputs[0] = multiply(call->builder, lnr_nn_input(call, 0), lnr_nn_input(call, 1));
    return NULL;
}

static lnr_status *expand_linear(lnr_nn_call *call) {
    lnr_builder *builder = call->builder;
    lnr_value *w = lnr_nn_input(call, 1), *bias = lnr_nn_input(call, 2);
    if (w->type.rank > 2) {
        return lnr_refuse("w has the shape %s, but must be [outputs, features] or [features]",
                          lnr_type_phrase(&w->type).text);
    }
    LNR_TRY(check_factors(call, 1, "features", "input features"));
    bool bias_is_scalar = !bias || bias->type.rank == 0;
    if (w->type.rank == 2 && !bias_is_scalar) {
        LNR_TRY(lnr_nn_check_vector(call, 2, w->type.shape[0], "w", "output features"));
        bias = lnr_nn_with_size_of(builder, lnr_nn_with_rank(builder, bias, 1), 0, w, 0);
    } else if (w->type.rank == 1 && bias && bias->type.rank > 0) {
        return lnr_refuse("bias has the shape %s, but w, of shape %s, asks for a scalar",
                          lnr_type_phrase(&bias->type).text, lnr_type_phrase(&w->type).text);
    }
    lnr_value *columns = lnr_emit(builder, "Transpose", LNR_INPUTS(w), NULL);
    lnr_value *product = multiply(builder, lnr_nn_input(call, 0), columns);
    call->outputs[0] = bias ? lnr_nn_apply(builder, "Add", product, bias) : product;
    return NULL;
}

// Shapes ------------------------------------------------------------------------------------------

static lnr_status *expand_reshape(lnr_nn_call *call) {
    const lnr_attribute *shape = lnr_node_attribute(call->node, "shape");
    bool has_open = false, has_zero = false, all_positive = true;
    for (int64_t i = 0; i < shape->count; i++) {
        lnr_dim size = shape->dims[i];
        has_open |= lnr_dim_is(size, -1);
        has_zero |= lnr_dim_is(size, 0);
        all_positive &= lnr_dim_is(size, -1) || lnr_dim_provably_less(lnr_dim_of(0), size);
    }
    if (has_open && has_zero) {
        return lnr_refuse("shape holds both 0 and -1, so the size for -1 could be any");
    }
    lnr_value *x = lnr_nn_input(call, 0);
    lnr_value *sizes = lnr_emit_dims(call->builder, shape->dims, shape->count, x);
    call->outputs[0] = lnr_emit(call->builder, "Reshape", LNR_INPUTS(x, sizes),
                                all_positive ? NULL : LNR_WITH(LNR_SET_INT("allowzero", 1)));
    return NULL;
}

static lnr_status *expand_transpose(lnr_nn_call *call) {
    const lnr_attribute *given = lnr_node_attribute(call->node, "axes");
    if (!given) {
        return become(call, "Transpose", NULL);
    }
    lnr_value *x = lnr_nn_input(call, 0);
    if (x->type.rank != LNR_UNKNOWN_RANK && x->type.rank != given->count) {
        return lnr_refuse("axes has %" PRId64 " values, but x has rank %d", given->count,
                          x->type.rank);
    }
    lnr_nn_axes order;
    LNR_TRY(lnr_nn_read_axes(call, "axes", (int)lnr_min(given->count, LNR_MAX_RANK), &order));
    call->outputs[0] = lnr_nn_transpose(call->builder, x, order.items, order.count);
    return NULL;
}

static lnr_status *expand_concat(lnr_nn_call *call) {
    call->outputs[0] =
        lnr_emit(call->builder, "Concat", call->inputs, (size_t)call->node->input_count,
                 LNR_WITH(LNR_SET_INT("axis", lnr_node_int(call->node, "axis"))));
    return NULL;
}

static lnr_status *expand_dims(lnr_nn_call *call) {
    const lnr_attribute *sizes = lnr_node_attribute(call->node, "sizes");
    call->outputs[0] = lnr_emit_dims(call->builder, sizes->dims, sizes->count, NULL);
    return NULL;
}

// Rows --------------------------------------------------------------------------------------------

static const lnr_formal no_inputs[] = {{0}};

#define FUNCTION(function, dtypes)                                                                 \
    .name = (function), .types = {dtypes}, .outputs = LNR_FORMALS({"y"})
#define UNARY(function, dtypes) FUNCTION(function, dtypes), .inputs = LNR_FORMALS({"x"})
#define TAKING(parameter) .parameters = ((const lnr_parameter[]){parameter, {{0}}})

const lnr_function lnr_nn_basics[] = {
    {{UNARY("relu", LNR_NUMBERS)}, expand_relu},
    {{UNARY("leaky_relu", LNR_FLOATS), TAKING(LNR_FLOAT("alpha", 0.01F))}, expand_leaky_relu},
    {{UNARY("gelu", LNR_FLOATS)}, expand_gelu},
    {{UNARY("silu", LNR_FLOATS)}, expand_silu},
    {{UNARY("softmax", LNR_FLOATS), TAKING(LNR_INT("axis", -1))}, expand_softmax},
    {{UNARY("log", LNR_FLOATS), TAKING(LNR_MAYBE("base", FLOAT))}, expand_log},
    {{UNARY("reshape", LNR_ANY_DTYPE), TAKING(LNR_NEEDS("shape", DIMS))}, expand_reshape},
    {{UNARY("transpose", LNR_ANY_DTYPE), TAKING(LNR_MAYBE("axes", INTS))}, expand_transpose},
    {{FUNCTION("matmul", LNR_NUMBERS), .inputs = LNR_FORMALS({"a"}, {"b"})}, expand_matmul},
    {
        {
            FUNCTION("linear", LNR_NUMBERS),
            .inputs = LNR_FORMALS({"x"}, {"w"}, {"bias", LNR_T, LNR_OMISSIBLE}),
        },
        expand_linear,
    },
    {
        {
            FUNCTION("concat", LNR_ANY_DTYPE),
            .inputs = LNR_FORMALS({"values", LNR_T, LNR_VARIADIC}),
            TAKING(LNR_INT("axis", 0)),
        },
        expand_concat,
    },
    {
        {
            FUNCTION("dims", LNR_ONLY(LNR_INT64)),
            .inputs = no_inputs,
            TAKING(LNR_NEEDS("sizes", DIMS)),
        },
        expand_dims,
    },
    {
        {
            .name = "dropout",
            .inputs = LNR_FORMALS({"x"}),
            .outputs = LNR_FORMALS({"y"}, {"mask", LNR_T, LNR_OMISSIBLE}),
            .types = {LNR_ANY_DTYPE},
            TAKING(LNR_FLOAT("rate", 0.5F)),
        },
        expand_dropout,
    },
    {{0}},
};
