// Rounds a layer's weights to codes, and adds them to its graph as constants.

#ifndef LNR_QUANTIZER_ROUNDING_H
#define LNR_QUANTIZER_ROUNDING_H

#include "builder/builder.h"
#include "quantizer/layer.h"

// The three inputs of a DequantizeLinear, or their likes.
typedef struct lnr_coded {
    lnr_value *codes, *scales, *zeros;
} lnr_coded;

// Gives unsigned codes with a scale and a zero point for each block, as MatMulNBits takes them, or
// for a table as GatherBlockQuantized does.
lnr_coded lnr_round_blocks(lnr_builder *builder, const lnr_layer *layer, int bits,
                           int64_t block_size);

// Gives int8 codes in the weights' shape, with a scale for each channel and zero points of 0. Given
// a `bias`, each scale is so large that the bias is a count of it times `input_scale` that fits
// int32. With `for_sums`, no sum of two neighbouring products with uint8 codes passes 16 bits. That
// costs about half a bit, and ONNX Runtime needs it on CPUs without VNNI.
lnr_coded lnr_round_channels(lnr_builder *builder, const lnr_layer *layer, bool for_sums,
                             const float *bias, float input_scale);

// Adds a constant of zeros, whose elements are for the caller to write. They are NULL on failure.
lnr_value *lnr_emit_zeros(lnr_builder *builder, lnr_dtype dtype, int rank, const int64_t *shape,
                          void *elements);

#endif
