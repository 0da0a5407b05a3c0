// What other products share with the engine's fused one.

#ifndef LNR_OPS_MATMUL_H
#define LNR_OPS_MATMUL_H

#include "ops/infer.h"

// The shape rule of lanner.MatMul.
lnr_status *lnr_infer_fused_matmul(lnr_infer *infer);

#endif
