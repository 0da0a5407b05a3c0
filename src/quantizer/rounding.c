// Each weight goes to its nearest code, and each scale is the least that covers its weights.

#include "quantizer/rounding.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "ir/packing.h"

lnr_value *lnr_emit_zeros(lnr_builder *builder, lnr_dtype dtype, int rank, const int64_t *shape,
                          void *elements) {
    lnr_value *value = lnr_graph_add_constant(builder->graph, dtype, rank, shape, NULL);
    const bool is_made = lnr_builder_check(builder, NULL);
    memcpy(elements, &(void *){is_made ? value->constant->view.data : NULL}, sizeof(void *));
    if (is_made) {
        value->name_is_made_up = true;
    }
    return is_made ? value : NULL;
}

// Blocks ------------------------------------------------------------------------------------------

static void put_code(uint8_t *packed, int64_t index, int bits, float code) {
    packed[index * bits / 8] |= (uint8_t)((int)code << (index * bits % 8));
}

// Gives the zero point.
static float round_block(const float *weights, int64_t stride, int64_t count, int bits,
                         uint8_t *codes, float *scale) {
    const float top = (float)((1 << bits) - 1);
    float lowest = 0, highest = 0;
    for (int64_t i = 0; i < count; i++) {
        const float weight = weights[i * stride];
        lowest = weight < lowest ? weight : lowest;
        highest = weight > highest ? weight : highest;
    }
    *scale = (highest - lowest) / top < FLT_MIN ? 1 : (highest - lowest) / top;
    const float zero = rintf(-lowest / *scale);
    for (int64_t i = 0; i < count; i++) {
        const float code = rintf(weights[i * stride] / *scale) + zero;
        put_code(codes, i, bits, code < 0 ? 0 : code > top ? top : code);
    }
    return zero;
}

lnr_coded lnr_round_blocks(lnr_builder *builder, const lnr_layer *layer, int bits,
                           int64_t block_size) {
    const lnr_view w = lnr_layer_by_channels(layer, &layer->weights);
    const int64_t channels = w.shape[0], depth = w.shape[1];
    const int64_t blocks = lnr_ceil_div(depth, block_size), block_bytes = block_size * bits / 8;
    const int64_t zero_bytes = lnr_packed_bytes(blocks, bits);
    const bool is_table = layer->kind == LNR_TABLE;
    const int64_t row_bytes = is_table ? lnr_packed_bytes(depth, bits) : blocks * block_bytes;
    uint8_t *codes, *zeros;
    float *scales;
    lnr_coded made = {
        lnr_emit_zeros(builder, LNR_UINT8, is_table ? 2 : 3,
                       (int64_t[]){channels, is_table ? row_bytes : blocks, block_bytes}, &codes),
        lnr_emit_zeros(builder, LNR_FLOAT32, 2, (int64_t[]){channels, blocks}, &scales),
        lnr_emit_zeros(builder, LNR_UINT8, 2, (int64_t[]){channels, zero_bytes}, &zeros)};
    for (int64_t block = 0; !builder->status && block < blocks; block++) {
        const float *first = (const float *)w.data + block * block_size * w.strides[1];
        for (int64_t channel = 0; channel < channels; channel++) {
            float zero = round_block(first + channel * w.strides[0], w.strides[1],
                                     lnr_min(block_size, depth - block * block_size), bits,
                                     codes + channel * row_bytes + block * block_bytes,
                                     scales + channel * blocks + block);
            put_code(zeros + channel * zero_bytes, block, bits, zero);
        }
    }
    return made;
}

// Channels ----------------------------------------------------------------------------------------

// A bias leaves the other half of int32 to the products.
#define LARGEST_BIAS 0x1p30F

// Two weights whose sum is at most 127 steps have codes whose sum is at most 128.
static float largest_in(const float *weights, int64_t count, bool for_sums) {
    float largest = 0;
    for (int64_t i = 0; i < count; i++) {
        const float pair = for_sums && i > 0 ? fabsf(weights[i - 1] + weights[i]) : 0;
        largest = fmaxf(largest, fmaxf(fabsf(weights[i]), pair));
    }
    return largest;
}

lnr_coded lnr_round_channels(lnr_builder *builder, const lnr_layer *layer, bool for_sums,
                             const float *bias, float input_scale) {
    const lnr_view w = lnr_layer_by_channels(layer, &layer->weights);
    const int64_t channels = w.shape[0], depth = lnr_view_span(&w, 1, w.rank);
    int8_t *codes, *zeros;
    float *scales;
    lnr_coded made = {lnr_emit_zeros(builder, LNR_INT8, w.rank, layer->weights.shape, &codes),
                      lnr_emit_zeros(builder, LNR_FLOAT32, 1, &channels, &scales),
                      lnr_emit_zeros(builder, LNR_INT8, 1, &channels, &zeros)};
    float *row = lnr_allocate_zeroed((size_t)depth, sizeof(float) + sizeof(int8_t));
    lnr_builder_check(builder, row ? NULL : lnr_out_of_memory());
    for (int64_t channel = 0; row && !builder->status && channel < channels; channel++) {
        const lnr_view all_codes = lnr_layer_by_channels(layer, &made.codes->constant->view);
        lnr_view from = lnr_view_index(&w, 0, channel), to = lnr_view_index(&all_codes, 0, channel);
        lnr_view dense = from;
        lnr_view_make_dense(&dense);
        dense.data = row;
        lnr_view_copy(&dense, &from);

        float scale = largest_in(row, depth, for_sums) / INT8_MAX;
        scale = bias ? fmaxf(scale, fabsf(bias[channel]) / LARGEST_BIAS / input_scale) : scale;
        scales[channel] = scale < FLT_MIN ? 1 : scale;
        int8_t *rounded = (int8_t *)(row + depth);
        for (int64_t i = 0; i < depth; i++) {
            rounded[i] = (int8_t)rintf(row[i] / scales[channel]);
        }
        dense.data = rounded;
        dense.dtype = LNR_INT8;
        lnr_view_copy(&to, &dense);
    }
    lnr_free(row);
    return made;
}
