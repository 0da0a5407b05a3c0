// The element-wise part of one step of a recurrent layer, for one item of the batch.

#ifndef LNR_BACKENDS_CPU_GATES_H
#define LNR_BACKENDS_CPU_GATES_H

#include "backends/cpu/work.h"
#include "ops/recurrent.h"

// One direction of a layer.
typedef struct lnr_gates {
    const lnr_ukernels *ukernels;
    const lnr_recurrence *settings;
    int64_t units;
    lnr_unary functions[3];
    const float *peepholes; // Or NULL.
} lnr_gates;

// Each is given the gates' sums, one gate after another, and may overwrite them.
void lnr_gates_rnn(const lnr_gates *gates, float *sums, float *h);
void lnr_gates_lstm(const lnr_gates *gates, float *sums, float *h, float *c);

// GRU has two halves, since its candidate needs a product with what the first gives: the reset gate
// times h, in the gate's place, unless the layer is `linear_before_reset`. Then the candidate's sum
// leaves out what the input adds, which is `from_input`.
void lnr_gates_gru_reset(const lnr_gates *gates, float *sums, const float *h);
void lnr_gates_gru_update(const lnr_gates *gates, float *sums, const float *from_input, float *h);

#endif
