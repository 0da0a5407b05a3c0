// The steps that a device runs, and the copies to and from it. To the rest of the runtime they are
// kernels like any other.

#ifndef LNR_RUNTIME_OFFLOAD_H
#define LNR_RUNTIME_OFFLOAD_H

#include "runtime/context.h"

// Gives a step its kernel, if its node is on the device or is a download.
LNR_MUST_USE lnr_status *lnr_offload_choose(lnr_program *program, lnr_step *step);

// Prepares such a step's kernel, and uploads the constants and defaults that it needs as they are.
LNR_MUST_USE lnr_status *lnr_offload_prepare(lnr_program *program, lnr_step *step);

// The part of scheduling that finds where the host must wait, and what can be replayed.
void lnr_offload_schedule(lnr_program *program);

// Frees what the device's kernels have planned in a context.
void lnr_offload_forget(lnr_context *context);

// Replay ------------------------------------------------------------------------------------------

// Runs the stretch that starts at step `first` from a recording, which it makes the second time
// that it is asked with the same plans. If it does not set `replayed`, the steps are yet to be run.
LNR_MUST_USE lnr_status *lnr_stretch_replay(lnr_context *context, int first, bool *replayed);

// Forgets the recordings of the stretches that start at step `first` or later.
void lnr_stretches_forget(lnr_context *context, int first);

#endif
