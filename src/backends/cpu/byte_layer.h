// What the kernels of integer layers share: a strip's start from the zero points and the offsets,
// and the way from its sums to the result.

#ifndef LNR_BACKENDS_CPU_BYTE_LAYER_H
#define LNR_BACKENDS_CPU_BYTE_LAYER_H

#include "backends/cpu/byte_panels.h"
#include "backends/cpu/epilogue.h"
#include "ops/integer.h"

// The rows in a strip, whose sums stay in the level 1 cache.
#define LNR_BYTE_ROWS 48

// What a node's attributes say of its sums.
typedef struct lnr_byte_epilogue {
    lnr_rescaling rescaling; // Without its sizes and pointers, but for the stride.
    lnr_epilogue floats;
} lnr_byte_epilogue;

lnr_byte_epilogue lnr_byte_epilogue_of(const lnr_call *call);

// That of X, whose scale is not set.
lnr_coding lnr_byte_input_coding(const lnr_call *call);

// Whether the weights and their zero points can be packed at load.
bool lnr_has_constant_codes(const lnr_node *node);

// One panel's columns, on one thread.
typedef struct lnr_byte_columns {
    _Alignas(64) int32_t sums[LNR_BYTE_ROWS * LNR_WIDEST_PANEL];
    int32_t start[LNR_WIDEST_PANEL];
    float own_scales[LNR_WIDEST_PANEL], own_bias[LNR_WIDEST_PANEL];
    const float *scales, *bias; // Those, or the layer's operands.
    lnr_byte_strip strip;       // Its A is for the caller to set.
} lnr_byte_columns;

// Turns to the `count` columns of a panel, which are the channels from `channel` on.
void lnr_byte_columns_begin(lnr_byte_columns *columns, const lnr_call *call, lnr_byte_panel panel,
                            int64_t channel, int64_t count);

// Writes the strip's results from element `offset` on. Of floats' activations, it does only a Clip.
void lnr_byte_columns_finish(const lnr_byte_columns *columns, const lnr_call *call,
                             const lnr_byte_epilogue *epilogue, int64_t offset);

// Does the rest of those, for a block of the result.
void lnr_byte_activate(const lnr_call *call, const lnr_byte_epilogue *epilogue, int64_t offset,
                       int64_t rows, int64_t columns);

#endif
