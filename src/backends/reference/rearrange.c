// Reference kernels that copy elements from one arrangement to another.

#include <inttypes.h>

#include "backends/reference/families.h"
#include "ops/steering.h"

// Plain copies ------------------------------------------------------------------------------------

static lnr_status *run_move(const lnr_call *call) {
    for (int i = 0; i < call->node->output_count; i++) {
        const lnr_view *output = call->outputs[i];
        if (output && lnr_view_count(output) > 0) {
            int64_t offset;
            lnr_view source = lnr_call_source(call, i, &offset);
            lnr_view_copy(output, &source);
        }
    }
    return NULL;
}

static lnr_status *run_concat(const lnr_call *call) {
    const lnr_view *output = call->outputs[0];
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), output->rank);
    int64_t rows = lnr_view_span(output, 0, axis);
    int64_t output_row = lnr_view_bytes(output) / rows;
    char *column = output->data;
    for (int i = 0; i < call->node->input_count; i++) {
        const char *input = call->inputs[i]->data;
        int64_t input_row = lnr_view_bytes(call->inputs[i]) / rows;
        for (int64_t row = 0; input_row > 0 && row < rows; row++) {
            memcpy(column + row * output_row, input + row * input_row, (size_t)input_row);
        }
        column += input_row;
    }
    return NULL;
}

static lnr_status *run_reverse_sequence(const lnr_call *call) {
    const lnr_view *input = call->inputs[0];
    int batch_axis = (int)lnr_node_int(call->node, "batch_axis"), time_axis = 1 - batch_axis;
    int64_t bytes = lnr_view_bytes(input) / lnr_view_span(input, 0, 2);
    int64_t strides[] = {input->shape[1] * bytes, bytes}, steps = input->shape[time_axis];
    for (int64_t batch = 0; batch < input->shape[batch_axis]; batch++) {
        int64_t length = lnr_view_int(call->inputs[1], batch);
        if (length < 0 || length > steps) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "sequence %" PRId64 " has the length %" PRId64
                            ", but it must be from 0 to %" PRId64,
                            batch, length, steps);
        }
        const char *from = (const char *)input->data + batch * strides[batch_axis];
        char *to = (char *)call->outputs[0]->data + batch * strides[batch_axis];
        for (int64_t step = 0; step < steps; step++) {
            int64_t source = step < length ? length - 1 - step : step;
            memcpy(to + step * strides[time_axis], from + source * strides[time_axis],
                   (size_t)bytes);
        }
    }
    return NULL;
}

// Pad and Tile ------------------------------------------------------------------------------------

// In the order of the attribute's choices.
typedef enum pad_mode { CONSTANT, REFLECT, EDGE, WRAP } pad_mode;

// Along one axis, `kept` input elements from `first` on appear in the output from `margin` on.
typedef struct extent {
    int64_t first, kept, margin;
} extent;

typedef struct padding {
    pad_mode mode;
    const void *constant;
    extent extents[LNR_MAX_RANK];
} padding;

// Which of the kept elements stands at a position of the output, or -1 for the constant.
static int64_t kept_element(pad_mode mode, extent along, int64_t position) {
    int64_t index = position - along.margin;
    if (index >= 0 && index < along.kept) {
        return index;
    }
    if (mode == CONSTANT) {
        return -1;
    }
    if (mode == EDGE || along.kept == 1) {
        return lnr_clamp(index, 0, along.kept - 1);
    }
    int64_t period = mode == WRAP ? along.kept : 2 * (along.kept - 1);
    int64_t phase = (index % period + period) % period;
    return phase < along.kept ? phase : period - phase;
}

// The offset in the input of the first kept element of an output row, or -1 for a constant row.
static int64_t source_row(const lnr_call *call, const padding *how, int64_t row) {
    const lnr_view *output = call->outputs[0];
    int64_t offset = how->extents[output->rank - 1].first;
    for (int axis = output->rank - 2; axis >= 0; axis--) {
        int64_t index = kept_element(how->mode, how->extents[axis], row % output->shape[axis]);
        if (index < 0) {
            return -1;
        }
        offset += (how->extents[axis].first + index) * call->inputs[0]->strides[axis];
        row /= output->shape[axis];
    }
    return offset;
}

static void pad(const lnr_call *call, const padding *how) {
    const lnr_view *output = call->outputs[0];
    if (output->rank == 0) {
        lnr_view_copy(output, call->inputs[0]);
        return;
    }
    extent along = how->extents[output->rank - 1];
    int64_t size = (int64_t)lnr_dtype_size(output->dtype);
    int64_t width = output->shape[output->rank - 1];
    int64_t rows = lnr_view_count(output) / width;
    const char *from = call->inputs[0]->data;
    char *to = output->data;
    for (int64_t row = 0; row < rows; row++) {
        int64_t offset = source_row(call, how, row);
        for (int64_t column = 0, run; column < width; column += run, to += run * size) {
            int64_t index = offset < 0 ? -1 : kept_element(how->mode, along, column);
            bool ascends = index >= 0 && (how->mode == WRAP || column == along.margin);
            run = ascends ? lnr_min(along.kept - index, width - column) : 1;
            memcpy(to, index < 0 ? how->constant : from + (offset + index) * size,
                   (size_t)(run * size));
        }
    }
}

static padding whole_input(const lnr_view *input, pad_mode mode) {
    static const lnr_element zero;
    padding how = {mode, &zero};
    for (int axis = 0; axis < input->rank; axis++) {
        how.extents[axis].kept = input->shape[axis];
    }
    return how;
}

static lnr_status *run_pad(const lnr_call *call) {
    const lnr_view *data = call->inputs[0];
    const lnr_view *pads = call->inputs[1];
    const lnr_view *axes = call->inputs[3];
    padding how = whole_input(data, (pad_mode)lnr_node_choice(call->node, "mode"));
    if (call->inputs[2]) {
        how.constant = call->inputs[2]->data;
    }
    int count = (int)lnr_view_count(pads) / 2;
    for (int i = 0; i < count; i++) {
        extent *along = &how.extents[axes ? lnr_axis(lnr_view_int(axes, i), data->rank) : i];
        int64_t before = lnr_view_int(pads, i);
        along->first = lnr_max(-before, 0);
        along->margin = lnr_max(before, 0);
        along->kept += lnr_min(lnr_view_int(pads, count + i), 0) - along->first;
    }
    pad(call, &how);
    return NULL;
}

// Tiling is padding at the far ends by wrapping around.
static lnr_status *run_tile(const lnr_call *call) {
    padding how = whole_input(call->inputs[0], WRAP);
    pad(call, &how);
    return NULL;
}

// Triangles and blocks ----------------------------------------------------------------------------

static lnr_status *run_trilu(const lnr_call *call) {
    const lnr_view *output = call->outputs[0];
    bool upper = lnr_node_int(call->node, "upper");
    int64_t height = output->shape[output->rank - 2];
    int64_t width = output->shape[output->rank - 1];
    int64_t k = call->inputs[1] ? lnr_clamp(lnr_view_int(call->inputs[1], 0), -height, width) : 0;
    int64_t size = (int64_t)lnr_dtype_size(output->dtype);
    int64_t rows = lnr_view_count(output) / width;
    lnr_view_copy(output, call->inputs[0]);
    for (int64_t row = 0; row < rows; row++) {
        int64_t diagonal = row % height + k;
        int64_t begin = upper ? 0 : lnr_clamp(diagonal + 1, 0, width);
        int64_t end = upper ? lnr_clamp(diagonal, 0, width) : width;
        memset((char *)output->data + (row * width + begin) * size, 0,
               (size_t)((end - begin) * size));
    }
    return NULL;
}

// Both tensors are seen as [batch, channel, row, row in block, column, column in block].
static lnr_status *run_blocks(const lnr_call *call) {
    bool to_space = lnr_node_is(call->node, "DepthToSpace");
    const lnr_view *wide = to_space ? call->outputs[0] : call->inputs[0];
    const lnr_view *deep = to_space ? call->inputs[0] : call->outputs[0];
    int64_t block = lnr_node_int(call->node, "blocksize");
    lnr_view space = {
        wide->data,
        wide->dtype,
        6,
        {wide->shape[0], wide->shape[1], deep->shape[2], block, deep->shape[3], block}};
    lnr_view_make_dense(&space);

    bool channel_outermost = lnr_node_choice(call->node, "mode");
    int64_t plane = lnr_view_span(deep, 2, 4);
    lnr_view depth = space;
    depth.data = deep->data;
    depth.strides[1] = channel_outermost ? plane * block * block : plane;
    depth.strides[2] = deep->shape[3];
    depth.strides[4] = 1;
    depth.strides[5] = channel_outermost ? plane : plane * wide->shape[1];
    depth.strides[3] = depth.strides[5] * block;
    lnr_view_copy(to_space ? &space : &depth, to_space ? &depth : &space);
    return NULL;
}

const lnr_kernel lnr_reference_rearrange_kernels[] = {
    {NULL, LNR_ANY_VALUE, run_move, .accepts = lnr_node_only_moves},
    {"Concat", LNR_ANY_DTYPE, run_concat},
    {"ReverseSequence", LNR_ANY_DTYPE, run_reverse_sequence},
    {"Pad", LNR_ANY_DTYPE, run_pad},
    {"Tile", LNR_ANY_DTYPE, run_tile},
    {"Trilu", LNR_ANY_DTYPE, run_trilu},
    {"DepthToSpace", LNR_ANY_DTYPE, run_blocks},
    {"SpaceToDepth", LNR_ANY_DTYPE, run_blocks},
    {0},
};
