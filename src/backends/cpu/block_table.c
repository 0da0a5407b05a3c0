// Looks up rows of a table whose codes are packed into bytes, in blocks along each row.

#include "backends/cpu/work.h"
#include "ops/blocks.h"
#include "ops/operand.h"

enum { DATA, PICKS, SCALES, ZERO_POINTS };

static bool accepts(const lnr_node *node) {
    const lnr_type *data = &lnr_node_input(node, DATA)->type;
    return data->dtype == LNR_UINT8 && data->rank == 2 && lnr_node_int(node, "bits") >= 4 &&
           lnr_axis(lnr_node_int(node, "quantize_axis"), 2) == 1;
}

static lnr_status *resize(lnr_call *call) {
    lnr_call_spread_over(call, lnr_view_count(call->outputs[0]), 8);
    return NULL;
}

static void widen_nibbles(const uint8_t *codes, int64_t count, int zero, float scale, float *y) {
    for (int64_t i = 0; i < count; i += 2) {
        y[i] = (float)((codes[i / 2] & 15) - zero) * scale;
        y[i + 1] = (float)((codes[i / 2] >> 4) - zero) * scale;
    }
}

// As in the reference kernel, an index that is out of range gives zeros.
static void look_up(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const lnr_view *data = call->inputs[DATA], *picks = call->inputs[PICKS];
    const int bits = (int)lnr_node_int(call->node, "bits");
    const int64_t rows = data->shape[0], depth = data->shape[1] * 8 / bits;
    const int64_t size = lnr_node_int(call->node, "block_size");
    const lnr_blocking blocking = {depth, rows, bits, size, lnr_ceil_div(depth, size)};
    for (int64_t pick = begin; pick < end; pick++) {
        float *y = (float *)call->outputs[0]->data + pick * depth;
        int64_t row = lnr_load_int(picks->dtype, picks->data, pick);
        if (row < -rows || row >= rows) {
            memset(y, 0, (size_t)depth * sizeof *y);
            continue;
        }
        row += row < 0 ? rows : 0;
        for (int64_t block = 0, at = 0; at < depth; block++, at += size) {
            const uint8_t *codes = (const uint8_t *)data->data + (row * depth + at) * bits / 8;
            const float scale = lnr_call_floats(call, SCALES)[row * blocking.blocks + block];
            const int zero =
                (int)lnr_blocking_zero(&blocking, call->inputs[ZERO_POINTS], row, block);
            const int64_t count = lnr_min(size, depth - at);
            if (bits == 4) {
                widen_nibbles(codes, count, zero, scale, y + at);
            } else {
                lnr_narrow_of(call)->dequantize((lnr_coding){scale, zero}, codes, y + at, count);
            }
        }
    }
}

static lnr_status *run(const lnr_call *call) {
    lnr_parallel_ranges(call->threads, lnr_view_count(call->inputs[PICKS]), look_up, call);
    return NULL;
}

const lnr_kernel lnr_cpu_block_table_kernels[] = {
    {"com.microsoft.GatherBlockQuantized", LNR_FLOAT32_ONLY, run, .name = "dequantize rows",
     .accepts = accepts, .resize = resize},
    {0},
};
