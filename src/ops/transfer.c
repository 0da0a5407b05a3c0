// The copies that a session with a device inserts, and the runtime makes.
//
// lanner.Upload (X) -> Y, lanner.Download (X) -> Y
//     Y is X, on the device or on the host.

#include "ops/families.h"
#include "ops/infer.h"

// They are impure so that nothing computes them ahead of a run.
#define TRANSFER(op_name)                                                                          \
    {op_name,                                                                                      \
     .flags = LNR_IMPURE,                                                                          \
     .inputs = LNR_FORMALS({"X", LNR_T}),                                                          \
     .outputs = LNR_FORMALS({"Y", LNR_T}),                                                         \
     .types = {LNR_REALS | LNR_COMPLEX},                                                           \
     .infer = lnr_infer_same_shape}

const lnr_op lnr_transfer_ops[] = {TRANSFER("lanner.Upload"), TRANSFER("lanner.Download"), {0}};
