// What other operators share with the convolutions.

#ifndef LNR_OPS_CONV_H
#define LNR_OPS_CONV_H

#include "ops/infer.h"
#include "ops/window.h"

#define LNR_CONV_PARAMETERS                                                                        \
    LNR_WINDOW_PARAMETERS, LNR_MAYBE("kernel_shape", INTS), LNR_INT("group", 1)

// The part of Conv's rule that is for inputs 0 and 1, the image and the weights.
LNR_MUST_USE lnr_status *lnr_infer_convolution(lnr_infer *infer);

// The rule of lanner.Conv.
lnr_status *lnr_infer_fused_conv(lnr_infer *infer);

#endif
