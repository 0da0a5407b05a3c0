// The part of their rules that all convolutions share.

#ifndef LNR_OPS_CONV_H
#define LNR_OPS_CONV_H

#include "ops/op.h"

// Holds inputs 0 and 1, the image and the weights, to the window and the groups, and gives output 0
// its shape.
LNR_MUST_USE lnr_status *lnr_infer_convolution(lnr_infer *infer);

#endif
