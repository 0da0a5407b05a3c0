// Operators on codes that are packed into words: Pack, Unpack and DequantizePacked.

#include "ops/packed.h"

#include <inttypes.h>

#include "base/checked.h"
#include "ops/families.h"
#include "ops/operand.h"
#include "ops/steering.h"

#define WORDS (LNR_ONLY(LNR_UINT8) | LNR_ONLY(LNR_UINT32))

// Pack and Unpack ---------------------------------------------------------------------------------

lnr_status *lnr_node_grouping(const lnr_node *node, lnr_grouping *grouping) {
    const lnr_attribute *bits = lnr_node_attribute(node, "bits");
    const lnr_attribute *radix = lnr_node_attribute(node, "radix");
    const lnr_attribute *size = lnr_node_attribute(node, "group_size");
    if (bits ? radix || size : !radix || !size) {
        return lnr_refuse("it must have either \"bits\", or both \"radix\" and \"group_size\"");
    }
    if (bits && (bits->integer < 1 || bits->integer > 8)) {
        return lnr_refuse("bits is %" PRId64 ", but must be from 1 to 8", bits->integer);
    }
    *grouping = bits ? (lnr_grouping){1 << bits->integer, 1}
                     : (lnr_grouping){radix->integer, size->integer};
    bool fits = grouping->radix >= 2 && grouping->radix <= 256 && grouping->size > 0;
    int64_t numbers = 1;
    for (int64_t i = 0; fits && i < grouping->size; i++) {
        fits = !__builtin_mul_overflow(numbers, grouping->radix, &numbers);
    }
    if (!fits) {
        return lnr_refuse("radix is %" PRId64 " and group_size is %" PRId64
                          ", but the radix must be from 2 to 256, and its power from 2 to 2^63 - 1",
                          grouping->radix, grouping->size);
    }
    grouping->width = 64 - __builtin_clzll((uint64_t)numbers - 1);
    return NULL;
}

static lnr_dim words_for(lnr_dim codes, lnr_grouping grouping, lnr_dtype word) {
    lnr_dim groups = lnr_dim_ceil_div(codes, lnr_dim_of(grouping.size));
    return lnr_dim_ceil_div(lnr_dim_mul(groups, lnr_dim_of(grouping.width)),
                            lnr_dim_of(lnr_dtype_bits(word)));
}

// Gives the output the input's shape, and finds the size that differs, unless the rank is unknown.
static lnr_status *infer_rows(lnr_infer *infer, lnr_grouping *grouping, lnr_dim **length) {
    int axis, rank = infer->inputs[0]->rank;
    LNR_TRY(lnr_node_grouping(infer->node, grouping));
    if (rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    LNR_TRY(lnr_infer_axis(lnr_node_int(infer->node, "axis"), rank, &axis));
    *length = &infer->outputs[0].shape[axis];
    return lnr_infer_same_shape(infer);
}

static lnr_status *infer_pack(lnr_infer *infer) {
    lnr_grouping grouping = {0};
    lnr_dim *length = NULL;
    lnr_dtype *word = &infer->outputs[0].dtype;
    LNR_TRY(lnr_infer_dtype(lnr_node_int(infer->node, "output_type"), word));
    LNR_TRY(infer_rows(infer, &grouping, &length));
    if (length) {
        *length = words_for(*length, grouping, *word);
    }
    return NULL;
}

static lnr_status *infer_unpack(lnr_infer *infer) {
    const lnr_type *count = infer->inputs[1];
    lnr_dtype word = infer->inputs[0]->dtype;
    lnr_grouping grouping = {0};
    lnr_dim *length = NULL;
    LNR_TRY(lnr_infer_scalar(infer, 1));
    LNR_TRY(infer_rows(infer, &grouping, &length));
    if (!length) {
        return NULL;
    }
    lnr_dim words = *length;
    *length =
        lnr_type_has_elements(count) ? lnr_type_element(count, 0) : lnr_dim_unknown(infer->dims);
    if (lnr_dim_provably_negative(*length)) {
        return lnr_refuse("count is %s, but cannot be negative", lnr_dim_phrase(*length).text);
    }
    lnr_dim needed = word == LNR_UNKNOWN_DTYPE ? words : words_for(*length, grouping, word);
    if (lnr_dim_provably_differs(words, needed)) {
        return lnr_refuse("X has %s words along the axis, but %s codes take %s",
                          lnr_dim_phrase(words).text, lnr_dim_phrase(*length).text,
                          lnr_dim_phrase(needed).text);
    }
    return NULL;
}

// DequantizePacked --------------------------------------------------------------------------------

static lnr_status *infer_dequantize_packed(lnr_infer *infer) {
    const char *name = lnr_node_string(infer->node, "format");
    const lnr_block_format *format = lnr_block_format_find(name);
    if (!format) {
        return lnr_refuse("\"%s\" is not one of ONNX's formats, such as \"gguf:q4_0\"", name);
    }
    if (!format->decode) {
        return lnr_fail(LNR_UNSUPPORTED,
                        "the format \"%s\" is not supported: Lanner lacks the codebooks of the "
                        "IQ1, IQ2 and IQ3 formats",
                        name);
    }
    lnr_type *output = &infer->outputs[0];
    lnr_ints shape = lnr_node_ints(infer->node, "shape");
    LNR_TRY(lnr_infer_dtype(lnr_node_int(infer->node, "output_dtype"), &output->dtype));
    LNR_TRY(lnr_infer_rank(output, shape.count));
    int64_t count = 1;
    bool whole = shape.count > 0 && shape.items[shape.count - 1] % format->elements == 0;
    for (int axis = 0; axis < output->rank; axis++) {
        output->shape[axis] = lnr_dim_of(shape.items[axis]);
        count = lnr_saturating_mul(count, shape.items[axis]);
        whole = whole && shape.items[axis] >= 0;
    }
    if (!whole) {
        return lnr_refuse("the shape is %s, but its rows must be whole blocks of %d elements",
                          lnr_type_phrase(output).text, format->elements);
    }
    lnr_dim bytes = lnr_dim_of(lnr_saturating_mul(count / format->elements, format->bytes));
    return lnr_infer_vector(infer, 0, bytes, "byte of the blocks");
}

#define GROUPING_PARAMETERS                                                                        \
    LNR_INT("axis", -1), LNR_MAYBE("bits", INT), LNR_MAYBE("radix", INT),                          \
        LNR_MAYBE("group_size", INT)

const lnr_op lnr_packed_ops[] = {
    {
        .name = "Pack",
        .since = 29,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X"}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {LNR_ONLY(LNR_UINT8), WORDS},
        .parameters = LNR_PARAMETERS(GROUPING_PARAMETERS, LNR_INT("output_type", LNR_UINT8)),
        .infer = infer_pack,
    },
    {
        .name = "Unpack",
        .since = 29,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X"}, {"count", LNR_U, LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"Y", LNR_V}),
        .types = {WORDS, LNR_ONLY(LNR_INT64), LNR_ONLY(LNR_UINT8)},
        .parameters = LNR_PARAMETERS(GROUPING_PARAMETERS),
        .infer = infer_unpack,
    },
    {
        .name = "DequantizePacked",
        .since = 29,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"x"}),
        .outputs = LNR_FORMALS({"y", LNR_U}),
        .types = {LNR_ONLY(LNR_UINT8), LNR_FLOATS},
        .parameters = LNR_PARAMETERS(LNR_NEEDS("format", STRING), LNR_NEEDS("shape", INTS),
                                     LNR_INT("output_dtype", LNR_FLOAT32)),
        .infer = infer_dequantize_packed,
    },
    {0},
};
