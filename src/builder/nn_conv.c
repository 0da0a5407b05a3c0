// nn.conv2d, in any layouts and in mixed precision.

#include <inttypes.h>

#include "builder/nn.h"
#include "ops/window.h"

enum { X, W, BIAS };

// The operands in plain layouts, and all that has been read from the call.
typedef struct convolution {
    lnr_value *x, *w, *bias;
    lnr_nn_window window;
    int64_t groups;
    lnr_dtype input_dtype, output_dtype; // Either may be unknown.
} convolution;

static lnr_status *check_channels(const lnr_nn_call *call, const convolution *conv) {
    lnr_dim inputs = conv->x->type.shape[LNR_NN_CHANNELS];
    lnr_dim outputs = conv->w->type.shape[0], per_group = conv->w->type.shape[LNR_NN_CHANNELS];
    if (conv->groups < 1 || conv->groups > LNR_MAX_WINDOW) {
        return lnr_refuse("groups is %" PRId64 ", but must be from 1 to %" PRId64, conv->groups,
                          LNR_MAX_WINDOW);
    }
    lnr_dim expected = lnr_dim_mul(per_group, lnr_dim_of(conv->groups));
    if (lnr_dim_provably_differs(inputs, expected) ||
        lnr_dim_provably_indivisible(inputs, conv->groups)) {
        lnr_phrase detail = {0};
        if (conv->groups > 1) {
            lnr_phrase_append(&detail, " (%s in each of %" PRId64 " groups)",
                              lnr_dim_phrase(per_group).text, conv->groups);
        }
        return lnr_refuse("x has %s channels, but the weights w expect %s%s",
                          lnr_dim_phrase(inputs).text, lnr_dim_phrase(expected).text, detail.text);
    }
    if (lnr_dim_provably_indivisible(outputs, conv->groups)) {
        return lnr_refuse("w has %s output channels, which %" PRId64 " groups do not divide",
                          lnr_dim_phrase(outputs).text, conv->groups);
    }
    return lnr_nn_check_vector(call, BIAS, outputs, "w", "output channels");
}

// Element types -----------------------------------------------------------------------------------

static lnr_dtype known_of(lnr_dtype first, lnr_dtype second) {
    return first != LNR_UNKNOWN_DTYPE ? first : second;
}

static lnr_status *read_dtypes(const lnr_nn_call *call, convolution *conv) {
    int64_t asked = lnr_node_int(call->node, "out_dtype");
    if (asked != LNR_UNKNOWN_DTYPE &&
        (asked < 0 || asked > INT8_MAX || !lnr_dtype_in((lnr_dtype)asked, LNR_NUMBERS))) {
        return lnr_refuse("out_dtype is %s, but must be %s",
                          lnr_dtype_name((lnr_dtype)lnr_clamp(asked, 0, INT8_MAX)),
                          lnr_dtypes_phrase(LNR_NUMBERS).text);
    }
    lnr_dtype bias = conv->bias ? conv->bias->type.dtype : LNR_UNKNOWN_DTYPE;
    conv->input_dtype = known_of(conv->x->type.dtype, conv->w->type.dtype);
    if (bias != LNR_UNKNOWN_DTYPE && bias != asked) {
        if (known_of(conv->input_dtype, bias) != bias) {
            return lnr_refuse("bias is %s, but must have the type of x and w, %s%s%s",
                              lnr_dtype_name(bias), lnr_dtype_name(conv->input_dtype),
                              asked ? ", or out_dtype, " : "",
                              asked ? lnr_dtype_name((lnr_dtype)asked) : "");
        }
        conv->input_dtype = bias;
    }
    conv->output_dtype = known_of((lnr_dtype)asked, conv->input_dtype);
    return NULL;
}

// A float type that holds the inputs and the result.
static lnr_dtype working_dtype(const convolution *conv) {
    lnr_dtype input = conv->input_dtype, output = conv->output_dtype;
    if (input == output) {
        return input;
    }
    bool needs_doubles = lnr_nn_sum_dtype(output) == LNR_FLOAT64 ||
                         (lnr_nn_sum_dtype(input) == LNR_FLOAT64 && lnr_dtype_size(input) > 1);
    return needs_doubles ? LNR_FLOAT64 : LNR_FLOAT32;
}

// Expansion ---------------------------------------------------------------------------------------

static lnr_value *emit_operator(lnr_builder *builder, const char *op_name, const convolution *conv,
                                lnr_dtype dtype, lnr_value *bias) {
    lnr_value *inputs[BIAS + 1];
    inputs[X] = lnr_nn_cast(builder, conv->x, dtype);
    inputs[W] = lnr_nn_cast(builder, conv->w, dtype);
    inputs[BIAS] = lnr_nn_cast(builder, bias, dtype);
    return lnr_emit(builder, op_name, inputs, bias ? BIAS + 1 : BIAS,
                    LNR_WITH(LNR_NN_SET_WINDOW(&conv->window), LNR_SET_INT("group", conv->groups)));
}

// ONNX convolves no integers wider than a byte, but it multiplies matrices of them: here, for each
// group, [outputs, taps] by [taps, positions].
static lnr_value *convolve_in_int64(lnr_builder *builder, const convolution *conv) {
    lnr_value *outline = emit_operator(builder, "Conv", conv, LNR_FLOAT32, NULL);
    lnr_value *x = lnr_nn_cast(builder, conv->x, LNR_INT64);
    lnr_value *w = lnr_nn_cast(builder, conv->w, LNR_INT64);
    lnr_value *kernel[2];
    for (int i = 0; i < 2; i++) {
        kernel[i] = lnr_nn_size(builder, w, LNR_NN_HEIGHT + i);
    }
    x = lnr_nn_unfold(builder, x, &conv->window, kernel, 0, outline);
    x = lnr_nn_transpose(builder, x, (int64_t[]){0, 1, 3, 5, 2, 4}, 6);

    lnr_value *batch = lnr_nn_size(builder, x, 0), *groups = lnr_nn_int(builder, conv->groups);
    lnr_value *outputs = lnr_nn_size(builder, w, 0);
    lnr_value *rows = lnr_nn_apply(builder, "Div", outputs, groups);
    lnr_value *taps = lnr_nn_span(builder, w, LNR_NN_CHANNELS, LNR_NN_PLAIN_RANK);
    lnr_value *positions = lnr_nn_span(builder, outline, LNR_NN_HEIGHT, LNR_NN_PLAIN_RANK);
    w = lnr_nn_reshape(builder, w, lnr_nn_join(builder, LNR_INPUTS(groups, rows, taps)));
    x = lnr_nn_reshape(builder, x,
                       lnr_nn_join(builder, LNR_INPUTS(batch, groups, taps, positions)));
    lnr_value *sums = lnr_nn_apply(builder, "MatMul", w, x);
    sums =
        lnr_nn_reshape(builder, sums, lnr_nn_join(builder, LNR_INPUTS(batch, outputs, positions)));
    return lnr_nn_reshape(builder, sums, lnr_emit(builder, "Shape", LNR_INPUTS(outline), NULL));
}

// The result is exact, and wraps if it is too large for its type.
static lnr_value *convolve_integers(lnr_builder *builder, const convolution *conv) {
    bool int32_will_do = lnr_dtype_size(conv->input_dtype) == 1 &&
                         lnr_dtype_size(conv->output_dtype) <= sizeof(int32_t);
    lnr_value *sums = int32_will_do
                          ? emit_operator(builder, "ConvInteger", conv, conv->input_dtype, NULL)
                          : convolve_in_int64(builder, conv);
    sums = lnr_nn_cast(builder, sums, conv->output_dtype);
    if (!conv->bias) {
        return sums;
    }
    lnr_value *bias = lnr_nn_with_rank(builder, conv->bias, 1);
    bias = lnr_nn_with_size_of(builder, bias, 0, conv->w, 0);
    bias = lnr_nn_cast(builder, bias, conv->output_dtype);
    bias = lnr_nn_apply(builder, "Unsqueeze", bias, lnr_emit_ints(builder, (int64_t[]){1, 2}, 2));
    return lnr_nn_apply(builder, "Add", sums, bias);
}

static lnr_value *convolve(lnr_builder *builder, const convolution *conv) {
    if (lnr_dtype_in(conv->input_dtype, LNR_INTEGERS) &&
        lnr_dtype_in(conv->output_dtype, LNR_INTEGERS)) {
        return convolve_integers(builder, conv);
    }
    lnr_value *sums = emit_operator(builder, "Conv", conv, working_dtype(conv), conv->bias);
    return lnr_nn_cast(builder, sums, conv->output_dtype);
}

static lnr_status *expand_conv2d(lnr_nn_call *call) {
    lnr_layout data, kernel, out;
    LNR_TRY(lnr_layout_read_pair(call, "data_layout", &data, &out));
    LNR_TRY(lnr_layout_read(call, "kernel_layout", "OIHW", &kernel));
    convolution conv = {.bias = lnr_nn_input(call, BIAS),
                        .groups = lnr_node_int(call->node, "groups")};
    LNR_TRY(lnr_layout_unpack(call, X, &data, &conv.x));
    LNR_TRY(lnr_layout_unpack(call, W, &kernel, &conv.w));
    if (!conv.x || !conv.w) {
        return NULL;
    }
    LNR_TRY(read_dtypes(call, &conv));
    LNR_TRY(check_channels(call, &conv));
    LNR_TRY(lnr_nn_read_window(call, &conv.x->type, "w", &conv.w->type.shape[LNR_NN_HEIGHT],
                               &conv.window));

    lnr_value *result = convolve(call->builder, &conv);
    // The operator takes its type from either operand, but the function promises none until both
    // are known.
    lnr_value *untyped = conv.x->type.dtype == LNR_UNKNOWN_DTYPE ? conv.x : conv.w;
    if (result && result->type.dtype != LNR_UNKNOWN_DTYPE &&
        untyped->type.dtype == LNR_UNKNOWN_DTYPE && !lnr_node_int(call->node, "out_dtype")) {
        result = lnr_nn_apply(call->builder, "CastLike", result, untyped);
    }
    return lnr_layout_pack(call, result, &out);
}

const lnr_function lnr_nn_convolutions[] = {
    {
        {
            .name = "conv2d",
            .inputs = LNR_FORMALS({"x"}, {"w"}, {"bias", LNR_U, LNR_OMISSIBLE}),
            .outputs = LNR_FORMALS({"y"}),
            .types = {LNR_NUMBERS, LNR_NUMBERS},
            .parameters = LNR_PARAMETERS(
                LNR_NN_WINDOW_PARAMETERS, LNR_INT("groups", 1),
                LNR_NN_LAYOUT("data_layout", "NCHW"), LNR_NN_LAYOUT("kernel_layout", "OIHW"),
                LNR_MAYBE("out_layout", STRING), LNR_INT("out_dtype", LNR_UNKNOWN_DTYPE)),
        },
        expand_conv2d,
    },
    {{0}},
};
