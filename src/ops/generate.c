// Operators that make a tensor from attributes, shapes or a few numbers.

#include <inttypes.h>
#include <math.h>

#include "ops/carry.h"
#include "ops/families.h"

// Constant ----------------------------------------------------------------------------------------

static lnr_status *make_tensor(lnr_graph *graph, lnr_dtype dtype, int rank, int64_t count,
                               const void *items, lnr_tensor **tensor) {
    *tensor = lnr_graph_add_tensor(graph);
    if (!*tensor) {
        return lnr_out_of_memory();
    }
    LNR_TRY(lnr_tensor_describe(*tensor, dtype, rank, &count));
    LNR_TRY(lnr_tensor_allocate(*tensor));
    if (count > 0) {
        memcpy((*tensor)->view.data, items, (size_t)lnr_view_bytes(&(*tensor)->view));
    }
    return lnr_tensor_own_pointees(*tensor);
}

static lnr_status *tensor_of(lnr_graph *graph, const lnr_attribute *value, lnr_tensor **tensor) {
    switch (value->kind) {
    case LNR_ATTRIBUTE_TENSOR:
        *tensor = value->tensor;
        return NULL;
    case LNR_ATTRIBUTE_FLOAT:
        return make_tensor(graph, LNR_FLOAT32, 0, 1, &value->real, tensor);
    case LNR_ATTRIBUTE_INT:
        return make_tensor(graph, LNR_INT64, 0, 1, &value->integer, tensor);
    case LNR_ATTRIBUTE_FLOATS:
        return make_tensor(graph, LNR_FLOAT32, 1, value->count, value->reals, tensor);
    case LNR_ATTRIBUTE_INTS:
        return make_tensor(graph, LNR_INT64, 1, value->count, value->integers, tensor);
    case LNR_ATTRIBUTE_STRING:
        return make_tensor(graph, LNR_STRING, 0, 1,
                           &(lnr_string){value->string, strlen(value->string)}, tensor);
    case LNR_ATTRIBUTE_STRINGS:
        return make_tensor(graph, LNR_STRING, 1, value->count, value->strings, tensor);
    default:
        return lnr_refuse("\"%s\" must be a tensor, or hold numbers or strings", value->name);
    }
}

// The output becomes a constant of the graph, so no later stage meets this operator.
static lnr_status *upgrade_constant(lnr_node *node, int64_t opset) {
    (void)opset;
    if (node->attribute_count != 1) {
        return lnr_refuse("it has %d attributes, but must have one, which gives its value",
                          node->attribute_count);
    }
    lnr_tensor *tensor = NULL;
    lnr_dtype dtype;
    LNR_TRY(tensor_of(node->graph, &node->attributes[0], &tensor));
    LNR_TRY(lnr_node_check(node));
    LNR_TRY(lnr_infer_dtype(tensor->view.dtype, &dtype));
    lnr_value_set_constant(node->outputs[0], tensor);
    lnr_node_remove(node);
    return NULL;
}

// ConstantOfShape and EyeLike ---------------------------------------------------------------------

static lnr_status *infer_constant_of_shape(lnr_infer *infer) {
    const lnr_attribute *value = lnr_node_attribute(infer->node, "value");
    lnr_type *output = &infer->outputs[0];
    LNR_TRY(lnr_infer_dtype(value ? value->tensor->view.dtype : LNR_FLOAT32, &output->dtype));
    if (value && lnr_view_count(&value->tensor->view) != 1) {
        return lnr_refuse("value has the shape %s, but must hold one element",
                          lnr_view_phrase(&value->tensor->view).text);
    }
    return lnr_infer_sizes(infer, 0, output);
}

static bool carry_constant_of_shape(const lnr_infer *infer, lnr_dim *elements) {
    const lnr_view *value = &lnr_node_attribute(infer->node, "value")->tensor->view;
    for (int64_t i = 0; i < lnr_type_count(&infer->outputs[0]); i++) {
        elements[i] = lnr_dim_of(lnr_view_int(value, 0));
    }
    return true;
}

static lnr_status *infer_eye_like(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    const lnr_attribute *dtype = lnr_node_attribute(infer->node, "dtype");
    infer->outputs[0].dtype = input->dtype;
    LNR_TRY(dtype ? lnr_infer_dtype(dtype->integer, &infer->outputs[0].dtype) : NULL);
    if (input->rank == LNR_UNKNOWN_RANK) {
        return lnr_infer_unknown_sizes(infer, &infer->outputs[0], 2);
    }
    if (input->rank != 2) {
        return lnr_refuse("the input has the shape %s, but must be a matrix",
                          lnr_type_phrase(input).text);
    }
    return lnr_infer_same_shape(infer);
}

// Range -------------------------------------------------------------------------------------------

enum { START, LIMIT, DELTA };

static lnr_status *count_floats(const lnr_type *const *inputs, lnr_dim *count) {
    double start = lnr_load_float(inputs[START]->dtype, inputs[START]->data, 0);
    double limit = lnr_load_float(inputs[LIMIT]->dtype, inputs[LIMIT]->data, 0);
    double delta = lnr_load_float(inputs[DELTA]->dtype, inputs[DELTA]->data, 0);
    double steps = ceil((limit - start) / delta);
    if (delta == 0 || !(steps <= (double)LNR_MAX_TENSOR_BYTES)) {
        return lnr_refuse("steps of %g never lead from %g to %g", delta, start, limit);
    }
    *count = lnr_dim_of(steps > 0 ? (int64_t)steps : 0);
    return NULL;
}

static lnr_status *count_integers(const lnr_infer *infer, lnr_dim *count) {
    lnr_dim delta = lnr_type_element(infer->inputs[DELTA], 0);
    if (lnr_dim_is(delta, 0)) {
        return lnr_refuse("delta is 0, but must be positive or negative");
    }
    bool descends = lnr_dim_provably_negative(delta);
    lnr_dim low = lnr_type_element(infer->inputs[descends ? LIMIT : START], 0);
    lnr_dim high = lnr_type_element(infer->inputs[descends ? START : LIMIT], 0);
    if (lnr_dim_is_int(low) && lnr_dim_is_int(high) && lnr_dim_is_int(delta)) {
        // The distance between two int64 may not be one.
        uint64_t distance = high.value > low.value ? (uint64_t)high.value - (uint64_t)low.value : 0;
        uint64_t stride = descends ? -(uint64_t)delta.value : (uint64_t)delta.value;
        uint64_t steps = distance / stride + (distance % stride != 0);
        *count = lnr_dim_of(steps > INT64_MAX ? INT64_MAX : (int64_t)steps);
    } else if (descends || lnr_dim_provably_not_negative(delta)) {
        lnr_dim stride = descends ? lnr_dim_sub(lnr_dim_of(0), delta) : delta;
        *count = lnr_dim_max(lnr_dim_ceil_div(lnr_dim_sub(high, low), stride), lnr_dim_of(0));
    } else {
        *count = lnr_dim_unknown(infer->dims);
    }
    return NULL;
}

static lnr_status *infer_range(lnr_infer *infer) {
    lnr_type *output = &infer->outputs[0];
    bool known = true;
    for (int i = START; i <= DELTA; i++) {
        LNR_TRY(lnr_infer_scalar(infer, i));
        known = known && lnr_type_has_elements(infer->inputs[i]);
    }
    if (!known) {
        return lnr_infer_unknown_sizes(infer, output, 1);
    }
    output->rank = 1;
    return lnr_dtype_in(output->dtype, LNR_FLOATS) ? count_floats(infer->inputs, output->shape)
                                                   : count_integers(infer, output->shape);
}

static bool carry_range(const lnr_infer *infer, lnr_dim *elements) {
    lnr_dim next = lnr_type_element(infer->inputs[START], 0);
    for (int64_t i = 0; i < lnr_type_count(&infer->outputs[0]); i++) {
        elements[i] = next;
        next = lnr_dim_add(next, lnr_type_element(infer->inputs[DELTA], 0));
    }
    return true;
}

// Shape, Size and lanner.Dims ---------------------------------------------------------------------

static int clamp_axis(int64_t axis, int rank) {
    return lnr_axis(lnr_clamp(axis, -rank, rank), rank);
}

static lnr_status *infer_shape(lnr_infer *infer) {
    int rank = infer->inputs[0]->rank;
    lnr_type *output = &infer->outputs[0];
    if (rank == LNR_UNKNOWN_RANK) {
        return lnr_infer_unknown_sizes(infer, output, 1);
    }
    const lnr_attribute *end = lnr_node_attribute(infer->node, "end");
    int first = clamp_axis(lnr_node_int(infer->node, "start"), rank);
    output->rank = 1;
    output->shape[0] =
        lnr_dim_of(lnr_max((end ? clamp_axis(end->integer, rank) : rank) - first, 0));
    return NULL;
}

static bool carry_shape(const lnr_infer *infer, lnr_dim *elements) {
    const lnr_type *input = infer->inputs[0];
    int first = clamp_axis(lnr_node_int(infer->node, "start"), input->rank);
    for (int64_t i = 0; i < lnr_type_count(&infer->outputs[0]); i++) {
        elements[i] = input->shape[first + i];
    }
    return true;
}

static lnr_status *infer_size(lnr_infer *infer) {
    return lnr_infer_rank(&infer->outputs[0], 0);
}

static bool carry_size(const lnr_infer *infer, lnr_dim *elements) {
    const lnr_type *input = infer->inputs[0];
    if (input->rank == LNR_UNKNOWN_RANK) {
        return false;
    }
    elements[0] = lnr_type_span(input, 0, input->rank);
    return true;
}

static lnr_status *infer_dims(lnr_infer *infer) {
    lnr_type *output = &infer->outputs[0];
    lnr_ints shape = lnr_node_ints(infer->node, "shape");
    int64_t count = lnr_node_attribute(infer->node, "dims")->count;
    LNR_TRY(lnr_infer_dtype(lnr_node_int(infer->node, "dtype"), &output->dtype));
    LNR_TRY(lnr_infer_rank(output, shape.count));
    for (int axis = 0; axis < output->rank; axis++) {
        output->shape[axis] = lnr_dim_of(shape.items[axis]);
    }
    if (lnr_type_count(output) != count) {
        return lnr_refuse("%" PRId64 " dims do not fill the shape %s", count,
                          lnr_type_phrase(output).text);
    }
    return NULL;
}

static bool carry_dims(const lnr_infer *infer, lnr_dim *elements) {
    const lnr_attribute *dims = lnr_node_attribute(infer->node, "dims");
    for (int64_t i = 0; i < dims->count; i++) {
        elements[i] = dims->dims[i];
    }
    return true;
}

static const lnr_formal no_inputs[] = {{0}};
static const lnr_formal shape_input[] = {{"data", LNR_U, LNR_SHAPE_ONLY}, {0}};
static const lnr_formal one_output[] = {{"output", LNR_T}, {0}};

const lnr_op lnr_generate_ops[] = {
    {
        .name = "Constant",
        .since = 1,
        .inputs = no_inputs,
        .outputs = one_output,
        .types = {LNR_ANY_DTYPE},
        .parameters =
            LNR_PARAMETERS(LNR_MAYBE("value", TENSOR), LNR_MAYBE("value_float", FLOAT),
                           LNR_MAYBE("value_floats", FLOATS), LNR_MAYBE("value_int", INT),
                           LNR_MAYBE("value_ints", INTS), LNR_MAYBE("value_string", STRING),
                           LNR_MAYBE("value_strings", STRINGS)),
        .upgrade = upgrade_constant,
    },
    {
        .name = "ConstantOfShape",
        .since = 9,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"shape", LNR_U, LNR_DECIDES_SHAPE}),
        .outputs = one_output,
        .types = {LNR_ANY_DTYPE, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(LNR_MAYBE("value", TENSOR)),
        .infer = infer_constant_of_shape,
        .carry = carry_constant_of_shape,
    },
    {
        .name = "EyeLike",
        .since = 9,
        .flags = LNR_ANY_RANK,
        .inputs = shape_input,
        .outputs = one_output,
        .types = {LNR_REALS, LNR_ANY_DTYPE},
        .parameters = LNR_PARAMETERS(LNR_MAYBE("dtype", INT), LNR_INT("k", 0)),
        .infer = infer_eye_like,
    },
    {
        .name = "Range",
        .since = 11,
        .flags = LNR_ANY_RANK,
        .inputs =
            LNR_FORMALS({"start", LNR_T, LNR_DECIDES_SHAPE}, {"limit", LNR_T, LNR_DECIDES_SHAPE},
                        {"delta", LNR_T, LNR_DECIDES_SHAPE}),
        .outputs = one_output,
        .types = {LNR_FLOATS | LNR_INDICES | LNR_ONLY(LNR_INT16)},
        .parameters = LNR_PARAMETERS(LNR_INT("stash_type", LNR_FLOAT32)),
        .infer = infer_range,
        .carry = carry_range,
    },
    {
        .name = "Shape",
        .since = 1,
        .flags = LNR_ANY_RANK,
        .inputs = shape_input,
        .outputs = one_output,
        .types = {LNR_ONLY(LNR_INT64), LNR_ANY_DTYPE},
        .parameters = LNR_PARAMETERS(LNR_INT("start", 0), LNR_MAYBE("end", INT)),
        .infer = infer_shape,
        .carry = carry_shape,
    },
    {
        .name = "Size",
        .since = 1,
        .flags = LNR_ANY_RANK,
        .inputs = shape_input,
        .outputs = one_output,
        .types = {LNR_ONLY(LNR_INT64), LNR_ANY_DTYPE},
        .infer = infer_size,
        .carry = carry_size,
    },
    {
        .name = "lanner.Dims",
        .since = 1,
        .inputs = no_inputs,
        .outputs = one_output,
        .types = {LNR_INTEGERS | LNR_ONLY(LNR_BOOL)},
        .parameters = LNR_PARAMETERS(LNR_NEEDS("dtype", INT), LNR_NEEDS("shape", INTS),
                                     LNR_NEEDS("dims", DIMS)),
        .infer = infer_dims,
        .carry = carry_dims,
    },
    {0},
};
