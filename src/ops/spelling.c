// How a node is spelled in a file.

#include "ops/spelling.h"

static bool same_items(const void *a, const void *b, int64_t count, size_t size) {
    return count == 0 || memcmp(a, b, (size_t)count * size) == 0;
}

bool lnr_attribute_same_plain_value(const lnr_attribute *a, const lnr_attribute *b) {
    if (a->kind != b->kind) {
        return false;
    }
    switch (a->kind) {
    case LNR_ATTRIBUTE_FLOAT:
        return same_items(&a->real, &b->real, 1, sizeof a->real);
    case LNR_ATTRIBUTE_INT:
        return a->integer == b->integer;
    case LNR_ATTRIBUTE_STRING:
        return strcmp(a->string, b->string) == 0;
    case LNR_ATTRIBUTE_FLOATS:
        return a->count == b->count && same_items(a->reals, b->reals, a->count, sizeof(float));
    case LNR_ATTRIBUTE_INTS:
        return a->count == b->count &&
               same_items(a->integers, b->integers, a->count, sizeof(int64_t));
    case LNR_ATTRIBUTE_STRINGS:
        return a->count == b->count && lnr_same_strings(a->strings, b->strings, a->count);
    case LNR_ATTRIBUTE_TYPE:
        return a->count == b->count && same_items(a->type, b->type, a->count, sizeof(lnr_dtype));
    default:
        return false;
    }
}

// The one default that an opset has changed.
static bool is_old_softmax(const lnr_node *node) {
    return !node->op && lnr_node_opset(node) < 13 &&
           (lnr_node_is(node, "Softmax") || lnr_node_is(node, "LogSoftmax") ||
            lnr_node_is(node, "Hardmax"));
}

bool lnr_attribute_is_default(const lnr_node *node, const lnr_attribute *attribute) {
    static const lnr_attribute old_axis = {"axis", LNR_ATTRIBUTE_INT, .integer = 1};
    const lnr_op *op = node->op ? node->op : lnr_op_find(node->op_name);
    const lnr_parameter *parameter = op ? lnr_op_parameter(op, attribute->name) : NULL;
    return parameter && parameter->presence == LNR_DEFAULTED &&
           lnr_attribute_same_plain_value(attribute,
                                          is_old_softmax(node) ? &old_axis : &parameter->attribute);
}

// What operators have gained since LNR_BUILDER_OPSET: an attribute, or types for one of their
// inputs.
static const struct {
    const char *op_name;
    int opset;
    const char *attribute;
    lnr_dtypes dtypes;
    int input;
} additions[] = {
    {"QuantizeLinear", 23, "precision"},
    {"DequantizeLinear", 23, "output_dtype"},
    {"Cast", 24, "round_mode"},
    {"CastLike", 24, "round_mode"},
    {"SplitToSequence", 24, .dtypes = LNR_ONLY(LNR_BFLOAT16)},
    {"TopK", 24, .dtypes = LNR_ONLY(LNR_BFLOAT16)},
    {"Attention", 25, "left_window_size"},
    {"Attention", 25, "right_window_size"},
    {"Attention", 24, .dtypes = LNR_REALS, .input = 3}, // The mask may be shorter than the keys.
    {"Attention", 24, .dtypes = LNR_ONLY(LNR_INT64), .input = 6},
    {"LinearAttention", 29, "v_num_heads"},
    {"CausalConvWithState", 29, "dilation"},
    {"Range", 27, "stash_type", LNR_ONLY(LNR_FLOAT16) | LNR_ONLY(LNR_BFLOAT16)},
    {"BitShift", 28, .dtypes = LNR_SIGNED},
    {"Celu", 28, .dtypes = LNR_FLOATS & ~LNR_ONLY(LNR_FLOAT32)},
    {"Einsum", 28, .dtypes = LNR_ONLY(LNR_BFLOAT16)},
    {"Compress", 28, .dtypes = LNR_ONLY(LNR_BFLOAT16)},
    {"OneHot", 28, .dtypes = LNR_ONLY(LNR_BFLOAT16), .input = 2},
    {"ReverseSequence", 28, .dtypes = LNR_ONLY(LNR_BFLOAT16)},
    {"Unique", 28, .dtypes = LNR_ONLY(LNR_BFLOAT16)},
    {"SpaceToDepth", 28, "mode"},
    {"GatherND", 29, .dtypes = LNR_ONLY(LNR_INT32), .input = 1},
    {"ScatterND", 29, .dtypes = LNR_ONLY(LNR_INT32), .input = 1},
    {"MeanVarianceNormalization", 29, "epsilon"},
    {"HammingWindow", 29, "alpha"},
    {"HammingWindow", 29, "beta"},
};

static bool input_is_among(const lnr_node *node, int index, lnr_dtypes dtypes) {
    const lnr_value *input = lnr_node_input(node, index);
    return input && lnr_dtype_in(input->type.dtype, dtypes);
}

static int least_for_operator(const lnr_node *node) {
    for (size_t i = 0; i < LNR_COUNT(additions); i++) {
        const char *attribute = additions[i].attribute;
        if (lnr_node_is(node, additions[i].op_name) &&
            ((attribute && lnr_node_attribute(node, attribute)) ||
             input_is_among(node, additions[i].input, additions[i].dtypes))) {
            return additions[i].opset;
        }
    }
    if (lnr_node_is(node, "Mod") && input_is_among(node, 0, LNR_FLOATS) &&
        !lnr_node_int(node, "fmod")) {
        return 28; // Until then, floats had only C's remainder.
    }
    if (lnr_node_is(node, "LinearAttention") && lnr_node_output(node, 2)) {
        return 29;
    }
    const lnr_value *first = lnr_node_input(node, 0);
    if (lnr_node_is(node, "Gemm") && first && first->type.rank != LNR_UNKNOWN_RANK &&
        first->type.rank != 2) {
        return 29; // Until then, A was a matrix.
    }
    const lnr_op *op = lnr_op_find(node->op_name);
    return (int)lnr_max(op ? op->since : 0, LNR_BUILDER_OPSET);
}

// The element types that have come since LNR_BUILDER_OPSET.
int lnr_value_least_opset(const lnr_value *value) {
    static const int opsets[] = {
        [LNR_FLOAT4_E2M1] = 23, [LNR_FLOAT8_E8M0] = 24, [LNR_UINT2] = 25,
        [LNR_INT2] = 25,        [LNR_FLOAT6_E2M3] = 28, [LNR_FLOAT6_E3M2] = 28,
    };
    return value && (size_t)value->type.dtype < LNR_COUNT(opsets) ? opsets[value->type.dtype] : 0;
}

int lnr_node_least_opset(const lnr_node *node) {
    int64_t least = least_for_operator(node);
    for (int i = 0; i < node->input_count; i++) {
        least = lnr_max(least, lnr_value_least_opset(lnr_node_input(node, i)));
    }
    for (int i = 0; i < node->output_count; i++) {
        least = lnr_max(least, lnr_value_least_opset(node->outputs[i]));
    }
    return (int)least;
}
