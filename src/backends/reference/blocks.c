// Reference kernels on weights that are quantised in blocks.

#include "ops/blocks.h"

#include <inttypes.h>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "base/memory.h"

// Products ----------------------------------------------------------------------------------------

static lnr_status *decode_column(const lnr_call *call, const lnr_blocking *b, int64_t column,
                                 double *weights) {
    const lnr_view *scales = call->inputs[LNR_BLOCK_SCALES_INPUT];
    const lnr_view *indices = call->inputs[LNR_BLOCK_INDICES_INPUT];
    const uint8_t *codes =
        (const uint8_t *)call->inputs[1]->data + column * lnr_blocking_column_bytes(b);
    for (int64_t k = 0; k < b->depth; k++) {
        int64_t block = indices ? ((const int32_t *)indices->data)[k] : k / b->block_size;
        if (block < 0 || block >= b->blocks) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "g_idx holds %" PRId64 ", but there are %" PRId64 " blocks", block,
                            b->blocks);
        }
        double zero = lnr_blocking_zero(b, call->inputs[LNR_BLOCK_ZEROS_INPUT], column, block);
        weights[k] = (lnr_code_at(codes, k, b->bits) - zero) *
                     lnr_load_float(scales->dtype, scales->data, column * b->blocks + block);
    }
    return NULL;
}

static double element_of(const lnr_view *operand, int64_t index) {
    return operand ? lnr_load_float(operand->dtype, operand->data, index) : 0;
}

static lnr_status *run_product(const lnr_call *call) {
    const lnr_view *y = call->outputs[0];
    const lnr_blocking b = lnr_blocking_of(call->node);
    const int64_t rows = lnr_view_count(y) / b.columns;
    const int64_t depth = lnr_view_count(call->inputs[1]) > 0 ? b.depth : 0;
    const double alpha = lnr_node_float(call->node, "alpha");
    const lnr_activation activation = lnr_fused_activation(call->node);
    double *weights = lnr_lane_allocate((1 + rows) * b.depth);
    if (!weights) {
        return lnr_out_of_memory();
    }
    double *a = weights + b.depth;
    lnr_lane_load(call->inputs[0], 0, 0, a);
    lnr_status *status = NULL;
    for (int64_t column = 0; !status && column < b.columns; column++) {
        status = depth ? decode_column(call, &b, column, weights) : NULL;
        for (int64_t row = 0; row < rows; row++) {
            int64_t index = row * b.columns + column;
            double sum = 0;
            for (int64_t k = 0; k < depth; k++) {
                sum += a[row * depth + k] * weights[k];
            }
            sum = alpha * sum + element_of(call->inputs[LNR_BIAS_INPUT], column) +
                  element_of(call->inputs[LNR_RESIDUAL_INPUT], index);
            lnr_store_float(y->dtype, y->data, index, lnr_reference_activate(activation, sum));
        }
    }
    lnr_free(weights);
    return status;
}

// GatherBlockQuantized ----------------------------------------------------------------------------

enum { DATA, PICKS, SCALES, ZERO_POINTS };

// Tensors of codes, whose rows may be packed into bytes, with a scale for each block along an axis.
typedef struct table {
    const lnr_view *data, *zeros;
    lnr_view scales; // Stretched to one for each block.
    int bits;        // If the codes are in uint8, and otherwise 0.
    int axis;
    int64_t block_size;
} table;

static double code_of(const table *t, const lnr_view *codes, const int64_t *position) {
    int last = codes->rank - 1;
    int64_t row = 0;
    for (int axis = 0; axis < last; axis++) {
        row += position[axis] * codes->strides[axis];
    }
    return t->bits ? lnr_code_at((const uint8_t *)codes->data + row, position[last], t->bits)
                   : lnr_load_float(codes->dtype, codes->data, row + position[last]);
}

static float real_at(const table *t, int64_t *position) {
    double code = code_of(t, t->data, position);
    int64_t within = position[t->axis], offset = 0;
    position[t->axis] /= t->block_size;
    code -= t->zeros ? code_of(t, t->zeros, position) : (1 << t->bits) >> 1;
    for (int axis = 0; axis < t->scales.rank; axis++) {
        offset += position[axis] * t->scales.strides[axis];
    }
    position[t->axis] = within;
    return (float)code * (float)lnr_load_float(t->scales.dtype, t->scales.data, offset);
}

// Moves on in row-major order, over the axes from `begin` up to `end`, and at last back to zeros.
static void advance(const lnr_view *codes, int begin, int end, int64_t *position) {
    for (int axis = end - 1; axis >= begin && ++position[axis] == codes->shape[axis]; axis--) {
        position[axis] = 0;
    }
}

// As in ONNX Runtime, an index that is out of range gives zeros.
static lnr_status *run_gather(const lnr_call *call) {
    const lnr_node *node = call->node;
    const lnr_view *picks = call->inputs[PICKS], *y = call->outputs[0];
    lnr_view codes = *call->inputs[DATA];
    table t = {call->inputs[DATA], call->inputs[ZERO_POINTS],
               .bits = codes.dtype == LNR_UINT8 ? (int)lnr_node_int(node, "bits") : 0,
               .axis = lnr_axis(lnr_node_int(node, "quantize_axis"), codes.rank),
               .block_size = lnr_node_int(node, "block_size")};
    t.block_size = t.block_size ? t.block_size : INT64_MAX;
    codes.shape[codes.rank - 1] *= t.bits ? 8 / t.bits : 1;
    lnr_view blocks = codes;
    blocks.shape[t.axis] = lnr_ceil_div(codes.shape[t.axis], t.block_size);
    t.scales = lnr_view_broadcast(call->inputs[SCALES], &blocks);

    const int axis = lnr_axis(lnr_node_int(node, "gather_axis"), codes.rank);
    const int64_t size = codes.shape[axis], inner = lnr_view_span(&codes, axis + 1, codes.rank);
    int64_t position[LNR_MAX_RANK] = {0};
    for (int64_t done = 0; done < lnr_view_count(y); advance(&codes, 0, axis, position)) {
        for (int64_t pick = 0; pick < lnr_view_count(picks); pick++) {
            int64_t index = lnr_load_int(picks->dtype, picks->data, pick);
            bool is_inside = index >= -size && index < size;
            position[axis] = is_inside && index < 0 ? index + size : index;
            for (int64_t i = 0; i < inner; i++, advance(&codes, axis + 1, codes.rank, position)) {
                lnr_store_float(y->dtype, y->data, done++, is_inside ? real_at(&t, position) : 0);
            }
        }
    }
    return NULL;
}

const lnr_kernel lnr_reference_block_kernels[] = {
    {"lanner.BlockMatMul", LNR_FLOATS, run_product},
    {"com.microsoft.GatherBlockQuantized", LNR_FLOATS, run_gather},
    {0},
};
