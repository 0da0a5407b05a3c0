// What kernels need to know of DeformConv and Col2Im.

#ifndef LNR_OPS_PATCHES_H
#define LNR_OPS_PATCHES_H

#include "ops/window.h"

// lanner.DeformedPatches has the inputs and attributes of DeformConv, and reads only the shape of
// the weights. It gives what each tap sees, times its mask, as [batch, channels * taps, positions].
// Unlike the engine's other windows, it has its channels first.
enum { LNR_DEFORM_OFFSETS = 2, LNR_DEFORM_BIAS, LNR_DEFORM_MASK };

// The window that would cut the image that a Col2Im makes into its blocks again.
lnr_window lnr_col2im_window(const lnr_node *node, const lnr_view *block_shape,
                             const lnr_view *image);

#endif
