// Signal processing: Fourier transforms, their windows, and the mel filter bank.

#include "ops/families.h"
#include "ops/operand.h"
#include "ops/steering.h"

// Reads an input that is one integer, and refuses one below `least`.
static lnr_status *read_count(const lnr_infer *infer, int index, int least, lnr_dim *count) {
    const lnr_type *input = infer->inputs[index];
    LNR_TRY(lnr_infer_scalar(infer, index));
    bool known = lnr_type_has_elements(input);
    *count = known ? lnr_type_element(input, 0) : lnr_dim_unknown(infer->dims);
    if (known && lnr_dim_provably_less(*count, lnr_dim_of(least))) {
        return lnr_refuse("%s is %s, but must be at least %d",
                          lnr_node_formal(infer->node, index)->name, lnr_dim_phrase(*count).text,
                          least);
    }
    return NULL;
}

// The frequencies of a real signal that are not the conjugates of others.
static lnr_dim unique_bins(lnr_dim length) {
    return lnr_dim_add(lnr_dim_floor_div(length, lnr_dim_of(2)), lnr_dim_of(1));
}

static lnr_status *check_parts(const lnr_type *signal) {
    lnr_dim parts = signal->shape[signal->rank - 1];
    if (lnr_dim_provably_differs(parts, lnr_dim_of(1)) &&
        lnr_dim_provably_differs(parts, lnr_dim_of(2))) {
        return lnr_refuse("the signal has the shape %s, but its last size must be 1 if it is real, "
                          "or 2 if it is complex",
                          lnr_type_phrase(signal).text);
    }
    return NULL;
}

// DFT ---------------------------------------------------------------------------------------------

static lnr_status *upgrade_dft(lnr_node *node, int64_t opset) {
    if (opset >= 20) {
        return NULL;
    }
    if (!lnr_node_attribute(node, "axis")) {
        lnr_node_set_int(node, "axis", 1);
    }
    return lnr_node_attribute_to_input(node, "axis", 2, LNR_INT64);
}

// Gives -1 if the axis is not known.
static lnr_status *infer_dft_axis(const lnr_infer *infer, int *axis) {
    const lnr_type *stated = infer->inputs[2];
    int rank = infer->inputs[0]->rank;
    LNR_TRY(lnr_infer_scalar(infer, 2));
    *axis = stated ? -1 : rank - 2;
    if (stated && lnr_type_has_elements(stated) && lnr_dim_is_int(lnr_type_element(stated, 0))) {
        LNR_TRY(lnr_infer_axis(lnr_type_element(stated, 0).value, rank, axis));
    }
    return *axis == rank - 1
               ? lnr_refuse("axis %d is the last, which holds the real and imaginary parts", *axis)
               : NULL;
}

static lnr_status *infer_dft(lnr_infer *infer) {
    const lnr_type *input = infer->inputs[0];
    lnr_type *output = &infer->outputs[0];
    bool onesided = lnr_node_int(infer->node, "onesided");
    bool to_real = onesided && lnr_node_int(infer->node, "inverse");
    if (input->rank < 2) {
        return lnr_refuse("the input has rank %d, but needs at least 2", input->rank);
    }
    int axis = -1;
    LNR_TRY(check_parts(input));
    LNR_TRY(infer_dft_axis(infer, &axis));
    lnr_infer_copy_shape(output, input);
    LNR_TRY(axis < 0 ? lnr_infer_unknown_sizes(infer, output, input->rank) : NULL);
    output->shape[input->rank - 1] = lnr_dim_of(to_real ? 1 : 2);
    if (axis < 0) {
        return NULL;
    }
    lnr_dim length = input->shape[axis];
    if (infer->inputs[1]) {
        LNR_TRY(read_count(infer, 1, 1, &length));
    } else if (to_real) {
        length = lnr_dim_mul(lnr_dim_sub(length, lnr_dim_of(1)), lnr_dim_of(2));
    }
    if (lnr_dim_provably_less(length, lnr_dim_of(1))) {
        return lnr_refuse("the input has the shape %s, whose axis %d is too short to transform",
                          lnr_type_phrase(input).text, axis);
    }
    output->shape[axis] = onesided && !to_real ? unique_bins(length) : length;
    return NULL;
}

// STFT --------------------------------------------------------------------------------------------

static lnr_status *infer_frame_length(const lnr_infer *infer, lnr_dim samples, lnr_dim *length) {
    const lnr_type *window = infer->inputs[2];
    *length = samples;
    if (infer->inputs[3]) {
        LNR_TRY(read_count(infer, 3, 1, length));
    } else if (window) {
        *length = window->rank > 0 ? window->shape[0] : lnr_dim_unknown(infer->dims);
    }
    LNR_TRY(lnr_infer_vector(infer, 2, *length, "sample of a frame"));
    if (window && window->rank == 1) {
        *length = lnr_infer_better_known(*length, window->shape[0]);
    }
    if (lnr_dim_is(*length, 0) || lnr_dim_provably_less(samples, *length)) {
        return lnr_refuse("a frame has %s samples, but must have from 1 to the signal's %s",
                          lnr_dim_phrase(*length).text, lnr_dim_phrase(samples).text);
    }
    return NULL;
}

// PyTorch exports a real signal without its last axis, and ONNX Runtime takes that.
static lnr_status *infer_stft(lnr_infer *infer) {
    lnr_type signal = *infer->inputs[0];
    if (signal.rank == LNR_UNKNOWN_RANK) {
        LNR_TRY(lnr_infer_unknown_sizes(infer, &signal, 2));
    }
    if (signal.rank != 2 && signal.rank != 3) {
        return lnr_refuse("the signal has the shape %s, but must be [batch, samples, 1 or 2]",
                          lnr_type_phrase(&signal).text);
    }
    LNR_TRY(signal.rank == 3 ? check_parts(&signal) : NULL);
    lnr_dim step = {0}, length = {0};
    LNR_TRY(read_count(infer, 1, 1, &step));
    LNR_TRY(infer_frame_length(infer, signal.shape[1], &length));
    lnr_dim steps = lnr_dim_floor_div(lnr_dim_sub(signal.shape[1], length), step);
    lnr_dim bins = lnr_node_int(infer->node, "onesided") ? unique_bins(length) : length;
    lnr_type spectra = {
        .rank = 4,
        .shape = {signal.shape[0], lnr_dim_add(steps, lnr_dim_of(1)), bins, lnr_dim_of(2)}};
    lnr_infer_copy_shape(&infer->outputs[0], &spectra);
    return NULL;
}

// Windows and filters -----------------------------------------------------------------------------

// Opset 29 made the coefficients attributes, with other defaults than those that were fixed before.
// A node without them keeps the old ones, so that it can be saved for older readers.
static lnr_status *upgrade_hamming(lnr_node *node, int64_t opset) {
    if (opset >= 29 && !lnr_node_attribute(node, "alpha")) {
        lnr_node_set_float(node, "alpha", 0.54F);
    }
    if (opset >= 29 && !lnr_node_attribute(node, "beta")) {
        lnr_node_set_float(node, "beta", 0.46F);
    }
    return lnr_graph_status(node->graph);
}

static lnr_status *infer_table(lnr_infer *infer, int rank) {
    infer->outputs[0].rank = rank;
    LNR_TRY(read_count(infer, 0, 0, &infer->outputs[0].shape[rank - 1]));
    return lnr_infer_dtype(lnr_node_int(infer->node, "output_datatype"), &infer->outputs[0].dtype);
}

static lnr_status *infer_window(lnr_infer *infer) {
    return infer_table(infer, 1);
}

static lnr_status *infer_mel_weights(lnr_infer *infer) {
    for (int i = 2; i < infer->node->input_count; i++) {
        LNR_TRY(lnr_infer_scalar(infer, i));
    }
    lnr_dim length = {0};
    LNR_TRY(read_count(infer, 1, 0, &length));
    infer->outputs[0].shape[0] = unique_bins(length);
    return infer_table(infer, 2);
}

// clang-format off
#define OUTPUT_DATATYPE LNR_INT("output_datatype", LNR_FLOAT32)

#define WINDOW(op_name, ...)                                                                       \
    .name = (op_name), .since = 17, .flags = LNR_ANY_RANK,                                         \
    .inputs = LNR_FORMALS({"size", LNR_T, LNR_DECIDES_SHAPE}),                                     \
    .outputs = LNR_FORMALS({"output", LNR_U}), .types = {LNR_INDICES, LNR_NUMBERS},                \
    .parameters = LNR_PARAMETERS(LNR_INT("periodic", 1), __VA_ARGS__), .infer = infer_window
// clang-format on

const lnr_op lnr_signal_ops[] = {
    {
        .name = "DFT",
        .since = 17,
        .inputs = LNR_FORMALS({"input"}, {"dft_length", LNR_U, LNR_OMISSIBLE | LNR_DECIDES_SHAPE},
                              {"axis", LNR_V, LNR_OMISSIBLE | LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"output"}),
        .types = {LNR_FLOATS, LNR_INDICES, LNR_ONLY(LNR_INT64)},
        .parameters = LNR_PARAMETERS(LNR_INT("inverse", 0), LNR_INT("onesided", 0)),
        .upgrade = upgrade_dft,
        .infer = infer_dft,
    },
    {
        .name = "STFT",
        .since = 17,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"signal"}, {"frame_step", LNR_U, LNR_DECIDES_SHAPE},
                              {"window", LNR_T, LNR_OMISSIBLE},
                              {"frame_length", LNR_U, LNR_OMISSIBLE | LNR_DECIDES_SHAPE}),
        .outputs = LNR_FORMALS({"output"}),
        .types = {LNR_FLOATS, LNR_INDICES},
        .parameters = LNR_PARAMETERS(LNR_INT("onesided", 1)),
        .infer = infer_stft,
    },
    {WINDOW("HannWindow", OUTPUT_DATATYPE)},
    {WINDOW("BlackmanWindow", OUTPUT_DATATYPE)},
    {
        WINDOW("HammingWindow", OUTPUT_DATATYPE, LNR_MAYBE("alpha", FLOAT),
               LNR_MAYBE("beta", FLOAT)),
        .upgrade = upgrade_hamming,
    },
    {
        .name = "MelWeightMatrix",
        .since = 17,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"num_mel_bins", LNR_T, LNR_DECIDES_SHAPE},
                              {"dft_length", LNR_T, LNR_DECIDES_SHAPE}, {"sample_rate"},
                              {"lower_edge_hertz", LNR_U}, {"upper_edge_hertz", LNR_U}),
        .outputs = LNR_FORMALS({"output", LNR_V}),
        .types = {LNR_INDICES, LNR_FLOATS, LNR_NUMBERS},
        .parameters = LNR_PARAMETERS(OUTPUT_DATATYPE),
        .infer = infer_mel_weights,
    },
    {0},
};
