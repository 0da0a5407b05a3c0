// The geometry of a sliding window, which convolution and pooling share.

#ifndef LNR_OPS_WINDOW_H
#define LNR_OPS_WINDOW_H

#include "lanner/backend.h"
#include "ops/op.h"

typedef struct lnr_window {
    int rank; // Of the spatial axes.
    lnr_window_axis axes[LNR_MAX_RANK - 2];
} lnr_window;

// The attributes of every sliding window, apart from `kernel_shape`, which only pools require.
#define LNR_WINDOW_PARAMETERS                                                                      \
    LNR_CHOICE("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"),                         \
        LNR_MAYBE("strides", INTS), LNR_MAYBE("dilations", INTS), LNR_MAYBE("pads", INTS)

// The most that a stride, a pad, the reach of a dilated kernel or the count of its taps may be.
#define LNR_MAX_WINDOW ((int64_t)1 << 30)

// Where the channels are in the node's input and output: last in the engine's own convolutions
// and pools.
int lnr_window_channel_axis(const lnr_node *node, int rank);

bool lnr_window_is_transposed(const lnr_node *node);

// The upgrade that every sliding window needs.
lnr_status *lnr_window_upgrade(lnr_node *node, int64_t opset);

// The `imply_rank` of a sliding window's input, from whichever list of sizes it has.
int64_t lnr_window_imply_rank(const lnr_infer *infer, int index);

// For rules: checks the window's attributes, and gives output 0 the shape of `input` with new
// spatial sizes. `weights` is NULL for a pool, and otherwise has the rank of `input`.
LNR_MUST_USE lnr_status *lnr_window_infer(lnr_infer *infer, const lnr_type *input,
                                          const lnr_type *weights);

// The window of a convolution or a pool, standard or the engine's own, on shapes that its rule has
// accepted. `weights` is NULL for a pool. That of a global pool covers the input.
lnr_window lnr_window_of(const lnr_node *node, const lnr_view *input, const lnr_view *weights,
                         const lnr_view *output);

#endif
