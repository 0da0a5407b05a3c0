// The weights of a recurrent layer, packed as the right-hand sides of its products.

#ifndef LNR_BACKENDS_CPU_GATE_WEIGHTS_H
#define LNR_BACKENDS_CPU_GATE_WEIGHTS_H

#include "backends/cpu/pack.h"
#include "ops/recurrent.h"

// W, and R. GRU's candidate has its part of R to itself, since it must wait for the other gates.
typedef enum lnr_gate_part {
    LNR_OF_INPUT,
    LNR_OF_STATE,
    LNR_OF_CANDIDATE,
    LNR_GATE_PARTS
} lnr_gate_part;

// Each part is a matrix for each direction.
typedef struct lnr_gate_weights {
    lnr_recurrence settings;
    int64_t features, units, width;        // The width is that of all gates.
    lnr_matrices matrices[LNR_GATE_PARTS]; // Without their data.
    lnr_panels panels[LNR_GATE_PARTS];
    int64_t packed_at[LNR_GATE_PARTS + 1]; // In floats. The last is the size of them all.
} lnr_gate_weights;

LNR_MUST_USE lnr_status *lnr_gate_weights_describe(const lnr_ukernels *ukernels,
                                                   const lnr_node *node, const lnr_view *w,
                                                   const lnr_view *r, lnr_gate_weights *layer);

void lnr_gate_weights_pack(const lnr_ukernels *ukernels, int threads, const lnr_gate_weights *layer,
                           lnr_loose_float *w, lnr_loose_float *r, float *packed);

// A kernel's `prepare`. It packs W and R if both are constant.
LNR_MUST_USE lnr_status *lnr_gate_weights_prepare(lnr_preparation *preparation);

#endif
