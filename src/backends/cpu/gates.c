// Applies the gates in a few passes of the element-wise micro-kernels. The sums are in level 1 by
// then, so that costs a small part of the product that made them, and serves every activation.

#include "backends/cpu/gates.h"

#include <math.h>

static void combine(const lnr_gates *gates, lnr_binary_kind kind, const float *a, const float *b,
                    float *y) {
    gates->ukernels->binary(kind, (lnr_rows){a}, (lnr_rows){b}, y, 1, gates->units);
}

static void complement(const lnr_gates *gates, const float *gate, float *y) {
    const float one = 1;
    gates->ukernels->binary(LNR_BINARY_SUB, (lnr_rows){&one, .repeats = true}, (lnr_rows){gate}, y,
                            1, gates->units);
}

// a = a * a_gate + b * b_gate, which overwrites b.
static void blend(const lnr_gates *gates, float *a, const float *a_gate, float *b,
                  const float *b_gate) {
    combine(gates, LNR_BINARY_MUL, a, a_gate, a);
    combine(gates, LNR_BINARY_MUL, b, b_gate, b);
    combine(gates, LNR_BINARY_ADD, a, b, a);
}

// Turns the sums of `count` neighbouring gates into their values.
static void activate(const lnr_gates *gates, int function, float *sums, int count) {
    float clip = gates->settings->clip;
    int64_t length = count * gates->units;
    if (clip < INFINITY) {
        gates->ukernels->unary((lnr_unary){LNR_UNARY_CLIP, -clip, clip}, sums, sums, length);
    }
    gates->ukernels->unary(gates->functions[function], sums, sums, length);
}

void lnr_gates_rnn(const lnr_gates *gates, float *sums, float *h) {
    activate(gates, 0, sums, 1);
    memcpy(h, sums, (size_t)gates->units * sizeof *h);
}

static void activate_with_peephole(const lnr_gates *gates, int gate, float *sums, const float *c,
                                   float *spare) {
    int64_t offset = gate * gates->units;
    combine(gates, LNR_BINARY_MUL, gates->peepholes + offset, c, spare);
    combine(gates, LNR_BINARY_ADD, sums + offset, spare, sums + offset);
    activate(gates, 0, sums + offset, 1);
}

// The old h is in the sums already, so its memory is spare until the end.
void lnr_gates_lstm(const lnr_gates *gates, float *sums, float *h, float *c) {
    float *input = sums + LNR_LSTM_INPUT * gates->units;
    float *forget = sums + LNR_LSTM_FORGET * gates->units;
    float *candidate = sums + LNR_LSTM_CANDIDATE * gates->units;
    if (gates->peepholes) {
        activate_with_peephole(gates, LNR_LSTM_INPUT, sums, c, h);
        activate_with_peephole(gates, LNR_LSTM_FORGET, sums, c, h);
    } else {
        activate(gates, 0, sums, 3);
    }
    if (gates->settings->input_forget) {
        complement(gates, input, forget);
    }
    activate(gates, 1, candidate, 1);
    blend(gates, c, forget, candidate, input);
    if (gates->peepholes) {
        activate_with_peephole(gates, LNR_LSTM_OUTPUT, sums, c, h);
    }
    gates->ukernels->unary(gates->functions[2], c, h, gates->units);
    combine(gates, LNR_BINARY_MUL, h, sums + LNR_LSTM_OUTPUT * gates->units, h);
}

void lnr_gates_gru_reset(const lnr_gates *gates, float *sums, const float *h) {
    float *reset = sums + LNR_GRU_RESET * gates->units;
    activate(gates, 0, sums, 2);
    if (!gates->settings->linear_before_reset) {
        combine(gates, LNR_BINARY_MUL, reset, h, reset);
    }
}

void lnr_gates_gru_update(const lnr_gates *gates, float *sums, const float *from_input, float *h) {
    float *update = sums + LNR_GRU_UPDATE * gates->units;
    float *reset = sums + LNR_GRU_RESET * gates->units;
    float *candidate = sums + LNR_GRU_CANDIDATE * gates->units;
    if (gates->settings->linear_before_reset) {
        combine(gates, LNR_BINARY_MUL, candidate, reset, candidate);
    }
    combine(gates, LNR_BINARY_ADD, candidate, from_input, candidate);
    activate(gates, 1, candidate, 1);
    float *renewal = reset;
    complement(gates, update, renewal);
    blend(gates, h, update, candidate, renewal);
}
