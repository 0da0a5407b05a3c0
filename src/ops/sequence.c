// Sequences and optionals. Each is a vector of items, so its shape is its length.

#include "ops/expand.h"
#include "ops/families.h"
#include "ops/steering.h"

static lnr_dim length_of(const lnr_infer *infer, const lnr_type *container) {
    return container->rank == 1 ? container->shape[0] : lnr_dim_unknown(infer->dims);
}

// Makes `output` a container of `length` items that are like `item`.
static void wrap(lnr_type *output, lnr_dim length, lnr_dtype item, lnr_contents contents) {
    output->rank = 1;
    output->shape[0] = length;
    output->contents = (lnr_contents){{item, contents.dtypes[0], contents.dtypes[1]}};
}

// Sequences ---------------------------------------------------------------------------------------

static lnr_status *infer_empty(lnr_infer *infer) {
    lnr_dtype dtype;
    LNR_TRY(lnr_infer_dtype(lnr_node_int(infer->node, "dtype"), &dtype));
    wrap(infer->outputs, lnr_dim_of(0), dtype, (lnr_contents){0});
    return NULL;
}

static lnr_status *infer_construct(lnr_infer *infer) {
    wrap(infer->outputs, lnr_dim_of(infer->node->input_count), infer->inputs[0]->dtype,
         (lnr_contents){0});
    return NULL;
}

static lnr_status *infer_insert(lnr_infer *infer) {
    const lnr_type *sequence = infer->inputs[0];
    lnr_dtype held = sequence->contents.dtypes[0], added = infer->inputs[1]->dtype;
    if (held && added && held != added) {
        return lnr_refuse("the tensor is %s, but the sequence holds %s", lnr_dtype_name(added),
                          lnr_dtype_name(held));
    }
    wrap(infer->outputs, lnr_dim_add(length_of(infer, sequence), lnr_dim_of(1)), added,
         (lnr_contents){0});
    return lnr_infer_scalar(infer, 2);
}

static lnr_status *check_has_item(const lnr_infer *infer) {
    const lnr_type *sequence = infer->inputs[0];
    if (sequence->rank == 1 && lnr_dim_is(sequence->shape[0], 0)) {
        return lnr_refuse("the sequence is empty");
    }
    return lnr_infer_scalar(infer, 1);
}

static lnr_status *infer_erase(lnr_infer *infer) {
    lnr_type *output = infer->outputs;
    LNR_TRY(check_has_item(infer));
    output->rank = 1;
    output->shape[0] = lnr_dim_sub(length_of(infer, infer->inputs[0]), lnr_dim_of(1));
    output->contents = infer->inputs[0]->contents;
    return NULL;
}

static lnr_status *infer_at(lnr_infer *infer) {
    infer->outputs[0] = lnr_type_of_item(infer->inputs[0], infer->dims);
    return check_has_item(infer);
}

static lnr_status *infer_scalar_fact(lnr_infer *infer) {
    infer->outputs[0].rank = 0;
    return NULL;
}

static bool carry_length(const lnr_infer *infer, lnr_dim *elements) {
    *elements = length_of(infer, infer->inputs[0]);
    return true;
}

static lnr_status *check_parts(const lnr_type *split, lnr_dim size) {
    lnr_dim total = lnr_dim_of(0);
    for (int64_t i = 0; i < lnr_type_count(split); i++) {
        lnr_dim part = lnr_type_element(split, i);
        if (lnr_dim_provably_negative(part)) {
            return lnr_refuse("a part has the size %s", lnr_dim_phrase(part).text);
        }
        total = lnr_dim_add(total, part);
    }
    if (lnr_dim_provably_differs(total, size)) {
        return lnr_refuse("the parts add up to %s, but the axis has the size %s",
                          lnr_dim_phrase(total).text, lnr_dim_phrase(size).text);
    }
    return NULL;
}

// `split` is either the size of every part but the last, or a list of them all.
static lnr_status *count_parts(const lnr_type *split, lnr_dim size, lnr_dim *count) {
    if (split->rank > 1) {
        return lnr_refuse("split has rank %d, but must have 0 or 1", split->rank);
    }
    if (split->rank == 1) {
        *count = split->shape[0];
        return lnr_type_has_elements(split) ? check_parts(split, size) : NULL;
    }
    if (split->rank == 0 && lnr_type_has_elements(split)) {
        lnr_dim part = lnr_type_element(split, 0);
        if (lnr_dim_provably_less(part, lnr_dim_of(1))) {
            return lnr_refuse("split is %s, but must be positive", lnr_dim_phrase(part).text);
        }
        *count = lnr_dim_ceil_div(size, part);
    }
    return NULL;
}

static lnr_status *infer_split(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0], *split = infer->inputs[1];
    lnr_type *output = infer->outputs;
    wrap(output, lnr_dim_unknown(infer->dims), x->dtype, (lnr_contents){0});
    if (x->rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    int axis;
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), x->rank, &axis));
    if (!split) {
        output->shape[0] = x->shape[axis];
    }
    return split ? count_parts(split, x->shape[axis], &output->shape[0]) : NULL;
}

static lnr_status *infer_concat(lnr_infer *infer) {
    infer->outputs[0] = lnr_type_of_item(infer->inputs[0], infer->dims);
    const lnr_type *sequence = infer->inputs[0];
    if (lnr_dtype_in(infer->outputs[0].dtype, LNR_CONTAINERS)) {
        return lnr_refuse("the input is a %s, but must hold tensors",
                          lnr_contents_phrase(sequence->dtype, sequence->contents).text);
    }
    return sequence->rank == 1 && lnr_dim_is(sequence->shape[0], 0)
               ? lnr_refuse("the sequence is empty")
               : NULL;
}

// Tuples ------------------------------------------------------------------------------------------
//
// Exporters spell a tuple as a sequence that is taken apart at once. Read straight from its source,
// an item keeps its shape and is not copied.

static bool is_known_integer(const lnr_value *value) {
    return value->type.rank == 0 && lnr_type_has_elements(&value->type) &&
           lnr_dim_is_int(lnr_type_element(&value->type, 0));
}

// Gives the bounds of a part along the axis, if they are known.
static bool find_part(const lnr_value *split, int64_t position, int64_t *begin, int64_t *end) {
    if (!split || is_known_integer(split)) {
        int64_t size = split ? lnr_type_element(&split->type, 0).value : 1;
        *begin = lnr_saturating_mul(position, size);
        *end = lnr_saturating_add(*begin, size);
        return true;
    }
    *begin = *end = 0;
    for (int64_t i = 0; split->type.data && i <= position; i++) {
        *begin = *end;
        *end = lnr_saturating_add(*end, lnr_type_element(&split->type, i).value);
    }
    return split->type.data != NULL;
}

static void expand_part(lnr_expansion *expansion, const lnr_node *source, int64_t position) {
    const lnr_value *split = lnr_node_input(source, 1);
    int64_t begin, end;
    if (find_part(split, position, &begin, &end)) {
        lnr_value *axes = LNR_EXPAND_INTS(expansion, lnr_node_int(source, "axis"));
        lnr_value *part =
            LNR_EXPAND(expansion, "Slice", lnr_node_input(source, 0),
                       LNR_EXPAND_INTS(expansion, begin), LNR_EXPAND_INTS(expansion, end), axes);
        bool in_ones = !split || (is_known_integer(split) && end - begin == 1); // As in the kernel.
        bool keeps_axis = !in_ones || lnr_node_int(source, "keepdims");
        lnr_expand_give(expansion, 0,
                        keeps_axis ? part : LNR_EXPAND(expansion, "Squeeze", part, axes));
    }
}

static void expand_at(lnr_expansion *expansion) {
    const lnr_value *sequence = lnr_node_input(expansion->node, 0);
    const lnr_value *index = lnr_node_input(expansion->node, 1);
    int64_t length = lnr_type_count(&sequence->type);
    if (!is_known_integer(index) || length < 0) {
        return;
    }
    int64_t position = lnr_type_element(&index->type, 0).value;
    position += position < 0 ? length : 0;
    if (position < 0 || position >= length) {
        return;
    }
    if (lnr_node_is(sequence->producer, "SequenceConstruct")) {
        lnr_expand_give(expansion, 0, lnr_node_input(sequence->producer, (int)position));
    } else if (lnr_node_is(sequence->producer, "SplitToSequence")) {
        expand_part(expansion, sequence->producer, position);
    }
}

// Optionals ---------------------------------------------------------------------------------------

static lnr_status *infer_optional(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    const lnr_attribute *declared = lnr_node_attribute(infer->node, "type");
    if (input) {
        wrap(infer->outputs, lnr_dim_of(1), input->dtype, input->contents);
        return NULL;
    }
    if (!declared || declared->count < 1 || declared->count > 3) {
        return lnr_refuse("it has no input, so the attribute \"type\" must name a type to hold");
    }
    wrap(infer->outputs, lnr_dim_of(0), LNR_UNKNOWN_DTYPE, (lnr_contents){0});
    memcpy(infer->outputs[0].contents.dtypes, declared->type,
           (size_t)declared->count * sizeof(lnr_dtype));
    return NULL;
}

// Whatever is not an optional stands for one that holds it.
static lnr_status *infer_element(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    if (input->dtype == LNR_OPTIONAL) {
        infer->outputs[0] = lnr_type_of_item(input, infer->dims);
    } else if (input->dtype != LNR_UNKNOWN_DTYPE) {
        infer->outputs[0] = *input;
    }
    return NULL;
}

static void expand_element(lnr_expansion *expansion) {
    lnr_value *input = lnr_node_input(expansion->node, 0);
    if (input->type.dtype != LNR_OPTIONAL) {
        lnr_expand_give(expansion, 0, input);
    }
}

static bool carry_presence(const lnr_infer *infer, lnr_dim *elements) {
    const lnr_type *input = infer->inputs[0];
    *elements =
        input && input->dtype == LNR_OPTIONAL ? length_of(infer, input) : lnr_dim_of(!!input);
    return (!input || input->dtype != LNR_UNKNOWN_DTYPE) && lnr_dim_is_int(*elements);
}

// The start of a row. Its types are the sequence's, a tensor's, a position's and a length's.
#define SEQUENCE(op_name, rule, extra_flags)                                                       \
    .name = (op_name), .since = 11, .flags = LNR_ANY_RANK | (extra_flags), .infer = (rule),        \
    .types = {LNR_ONLY(LNR_SEQUENCE), LNR_ANY_DTYPE, LNR_INDICES, LNR_ONLY(LNR_INT64)}

#define OPTIONAL(op_name, rule, extra_flags, input_types, output_types)                            \
    .name = (op_name), .since = 15, .flags = LNR_ANY_RANK | (extra_flags), .infer = (rule),        \
    .outputs = LNR_FORMALS({"output", LNR_U}), .types = {input_types, output_types}

#define HOLDABLE (LNR_ANY_VALUE & ~LNR_ONLY(LNR_OPTIONAL))

const lnr_op lnr_sequence_ops[] = {
    {
        SEQUENCE("SequenceEmpty", infer_empty, 0),
        .outputs = LNR_FORMALS({"output", LNR_T}),
        .parameters = LNR_PARAMETERS(LNR_INT("dtype", LNR_FLOAT32)),
    },
    {
        SEQUENCE("SequenceConstruct", infer_construct, 0),
        .inputs = LNR_FORMALS({"inputs", LNR_U, LNR_VARIADIC}),
        .outputs = LNR_FORMALS({"output_sequence", LNR_T}),
    },
    {
        SEQUENCE("SequenceInsert", infer_insert, 0),
        .inputs = LNR_FORMALS({"input_sequence", LNR_T}, {"tensor", LNR_U},
                              {"position", LNR_V, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"output_sequence", LNR_T}),
    },
    {
        SEQUENCE("SequenceErase", infer_erase, 0),
        .inputs = LNR_FORMALS({"input_sequence", LNR_T}, {"position", LNR_V, LNR_OMISSIBLE}),
        .outputs = LNR_FORMALS({"output_sequence", LNR_T}),
    },
    {
        SEQUENCE("SequenceAt", infer_at, LNR_SIZED_BY_DATA),
        .inputs = LNR_FORMALS({"input_sequence", LNR_T}, {"position", LNR_V}),
        .outputs = LNR_FORMALS({"tensor", LNR_U}),
        .expand = expand_at,
    },
    {
        SEQUENCE("SequenceLength", infer_scalar_fact, 0),
        .inputs = LNR_FORMALS({"input_sequence", LNR_T, LNR_SHAPE_ONLY}),
        .outputs = LNR_FORMALS({"length", LNR_W}),
        .carry = carry_length,
    },
    {
        SEQUENCE("SplitToSequence", infer_split, 0),
        .inputs =
            LNR_FORMALS({"input", LNR_U}, {"split", LNR_V, LNR_OMISSIBLE | LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"output_sequence", LNR_T}),
        .parameters = LNR_PARAMETERS(LNR_INT("axis", 0), LNR_INT("keepdims", 1)),
    },
    {
        SEQUENCE("ConcatFromSequence", infer_concat, LNR_SIZED_BY_DATA),
        .inputs = LNR_FORMALS({"input_sequence", LNR_T}),
        .outputs = LNR_FORMALS({"concat_result", LNR_U}),
        .parameters = LNR_PARAMETERS(LNR_NEEDS("axis", INT), LNR_INT("new_axis", 0)),
    },
    {
        OPTIONAL("Optional", infer_optional, 0, HOLDABLE, LNR_ONLY(LNR_OPTIONAL)),
        .inputs = LNR_FORMALS({"input", LNR_T, LNR_OMISSIBLE}),
        .parameters = LNR_PARAMETERS(LNR_MAYBE("type", TYPE)),
    },
    {
        OPTIONAL("OptionalHasElement", infer_scalar_fact, 0, LNR_ANY_VALUE, LNR_ONLY(LNR_BOOL)),
        .inputs = LNR_FORMALS({"input", LNR_T, LNR_OMISSIBLE | LNR_SHAPE_ONLY}),
        .carry = carry_presence,
    },
    {
        OPTIONAL("OptionalGetElement", infer_element, LNR_SIZED_BY_DATA, LNR_ANY_VALUE, HOLDABLE),
        .inputs = LNR_FORMALS({"input", LNR_T}),
        .expand = expand_element,
    },
    {0},
};
