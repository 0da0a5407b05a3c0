// Reference kernels that copy elements from one arrangement to another.

#include <inttypes.h>

#include "backends/reference/families.h"
#include "ops/arrangement.h"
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

typedef struct padding {
    pad_mode mode;
    const void *constant;
    lnr_pad_extent extents[LNR_MAX_RANK];
} padding;

// Which of the kept elements stands at a position of the output, or -1 for the constant.
static int64_t kept_element(pad_mode mode, lnr_pad_extent along, int64_t position) {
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
    lnr_pad_extent along = how->extents[output->rank - 1];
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

static lnr_status *run_pad(const lnr_call *call) {
    static const lnr_element zero;
    const lnr_view *constant = call->inputs[2];
    padding how = {(pad_mode)lnr_node_choice(call->node, "mode"),
                   constant ? constant->data : &zero};
    lnr_pad_extents(call->inputs[0], call->inputs[1], call->inputs[3], how.extents);
    pad(call, &how);
    return NULL;
}

// Tiling is padding at the far ends by wrapping around.
static lnr_status *run_tile(const lnr_call *call) {
    padding how = {WRAP};
    lnr_pad_extents(call->inputs[0], NULL, NULL, how.extents);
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

static lnr_status *run_blocks(const lnr_call *call) {
    lnr_view from = *call->inputs[0], to = *call->outputs[0];
    lnr_blocks_align(call->node, &to, &from);
    lnr_view_copy(&to, &from);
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
