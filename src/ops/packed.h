// What the rules and the kernels of Pack, Unpack and DequantizePacked share.

#ifndef LNR_OPS_PACKED_H
#define LNR_OPS_PACKED_H

#include "ops/op.h"

// Each `size` codes below `radix` are the digits of one number, which takes `width` bits.
typedef struct lnr_grouping {
    int64_t radix, size;
    int width;
} lnr_grouping;

// Reads the attributes of a Pack or an Unpack.
LNR_MUST_USE lnr_status *lnr_node_grouping(const lnr_node *node, lnr_grouping *grouping);

// One of GGUF's layouts for a block of quantised weights.
typedef struct lnr_block_format {
    const char *name;
    int elements, bytes;
    float (*decode)(const uint8_t *block, int index); // NULL for a format that Lanner lacks.
} lnr_block_format;

// Gives NULL for a name that ONNX does not define.
const lnr_block_format *lnr_block_format_find(const char *name);

#endif
