// RNN, GRU and LSTM, one sequence and one direction at a time.
//
// As in ONNX Runtime, Y is zero past the end of a sequence, an empty sequence ends with states of
// zero, and `clip` does not bound the cell state on its way to LSTM's output.

#include "ops/recurrent.h"

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "base/memory.h"

// One direction of a layer. The biases and peepholes are zeros where the node has none.
typedef struct layer {
    lnr_recurrence settings;
    const lnr_gate_function *functions;
    int64_t steps, batch, features, units;
    double *w, *r, *bias, *peepholes;
    double *x, *h, *c;
    double *gates, *reset_h;
} layer;

static double apply(lnr_gate_function function, double x) {
    double alpha = function.activation.alpha, beta = function.activation.beta;
    switch (function.kind) {
    case LNR_GATE_FUSED:
        break;
    case LNR_GATE_AFFINE:
        return alpha * x + beta;
    case LNR_GATE_THRESHOLDED_RELU:
        return x < alpha ? 0 : x;
    case LNR_GATE_SCALED_TANH:
        return alpha * tanh(beta * x);
    case LNR_GATE_SOFTSIGN:
        return x / (1 + fabs(x));
    case LNR_GATE_SOFTPLUS:
        return fmax(x, 0) + log1p(exp(-fabs(x)));
    }
    return lnr_reference_activate(function.activation, x);
}

static double activate(const layer *l, int function, double x) {
    double clip = l->settings.clip;
    return apply(l->functions[function], x < -clip ? -clip : x > clip ? clip : x);
}

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

// What the input, or a state, adds to one unit of a gate, with its bias.
static double from_input(const layer *l, int gate, int64_t unit) {
    int64_t row = gate * l->units + unit;
    return dot(l->w + row * l->features, l->x, l->features) + l->bias[row];
}

static double from_state(const layer *l, int gate, int64_t unit, const double *state) {
    int64_t row = gate * l->units + unit;
    return dot(l->r + row * l->units, state, l->units) +
           l->bias[l->settings.gates * l->units + row];
}

static void sum_gates(const layer *l, int count) {
    for (int gate = 0; gate < count; gate++) {
        for (int64_t unit = 0; unit < l->units; unit++) {
            l->gates[gate * l->units + unit] =
                from_input(l, gate, unit) + from_state(l, gate, unit, l->h);
        }
    }
}

static void step_rnn(const layer *l) {
    sum_gates(l, 1);
    for (int64_t unit = 0; unit < l->units; unit++) {
        l->h[unit] = activate(l, 0, l->gates[unit]);
    }
}

static void step_gru(const layer *l) {
    double *update = l->gates + LNR_GRU_UPDATE * l->units;
    double *reset = l->gates + LNR_GRU_RESET * l->units;
    double *candidate = l->gates + LNR_GRU_CANDIDATE * l->units;
    sum_gates(l, 2);
    for (int64_t unit = 0; unit < l->units; unit++) {
        update[unit] = activate(l, 0, update[unit]);
        reset[unit] = activate(l, 0, reset[unit]);
        l->reset_h[unit] = reset[unit] * l->h[unit];
    }
    for (int64_t unit = 0; unit < l->units; unit++) {
        double recalled = l->settings.linear_before_reset
                              ? reset[unit] * from_state(l, LNR_GRU_CANDIDATE, unit, l->h)
                              : from_state(l, LNR_GRU_CANDIDATE, unit, l->reset_h);
        candidate[unit] = activate(l, 1, from_input(l, LNR_GRU_CANDIDATE, unit) + recalled);
    }
    for (int64_t unit = 0; unit < l->units; unit++) {
        l->h[unit] = (1 - update[unit]) * candidate[unit] + update[unit] * l->h[unit];
    }
}

static double lstm_gate(const layer *l, int gate, int64_t unit) {
    int64_t row = gate * l->units + unit;
    double peep = l->peepholes[row] == 0 ? 0 : l->peepholes[row] * l->c[unit];
    return activate(l, 0, l->gates[row] + peep);
}

static void step_lstm(const layer *l) {
    sum_gates(l, 4);
    for (int64_t unit = 0; unit < l->units; unit++) {
        double input = lstm_gate(l, LNR_LSTM_INPUT, unit);
        double forget = l->settings.input_forget ? 1 - input : lstm_gate(l, LNR_LSTM_FORGET, unit);
        double candidate = activate(l, 1, l->gates[LNR_LSTM_CANDIDATE * l->units + unit]);
        l->c[unit] = forget * l->c[unit] + input * candidate;
        l->h[unit] = lstm_gate(l, LNR_LSTM_OUTPUT, unit) * apply(l->functions[2], l->c[unit]);
    }
}

static void run_sequence(const lnr_call *call, const layer *l, int direction, int64_t item) {
    static void (*const step[])(const layer *) = {
        [LNR_RNN] = step_rnn, [LNR_GRU] = step_gru, [LNR_LSTM] = step_lstm};
    const lnr_recurrence *settings = &l->settings;
    lnr_view x = lnr_recurrence_view(settings, call->inputs[LNR_RECURRENT_X]);
    lnr_view y = lnr_recurrence_view(settings, call->outputs[0]);
    int64_t length = lnr_recurrence_length(call->inputs[LNR_RECURRENT_LENGTHS], item, l->steps);
    int64_t lane = direction * l->batch + item;
    double *states[] = {l->h, l->c};
    for (int i = 0; i < settings->states; i++) {
        lnr_view initial = lnr_recurrence_view(settings, call->inputs[LNR_RECURRENT_INITIAL_H + i]);
        memset(states[i], 0, (size_t)l->units * sizeof(double));
        if (initial.data && length > 0) {
            lnr_lane_load(&initial, 2, lane, states[i]);
        }
    }
    for (int64_t done = 0; done < length; done++) {
        int64_t time = settings->reverse[direction] ? length - 1 - done : done;
        lnr_lane_load(&x, 2, time * l->batch + item, l->x);
        step[settings->cell](l);
        lnr_lane_store(&y, 3, time * settings->directions * l->batch + lane, l->h);
    }
    for (int i = 0; i < settings->states; i++) {
        lnr_view last = lnr_recurrence_view(settings, call->outputs[1 + i]);
        if (last.data) {
            lnr_lane_store(&last, 2, lane, states[i]);
        }
    }
}

static void load_weights(const lnr_call *call, int index, int direction, double *weights) {
    if (lnr_node_input(call->node, index)) {
        lnr_lane_load(call->inputs[index], 1, direction, weights);
    }
}

// All lie in one block, which starts at `w`.
static lnr_status *allocate(layer *l) {
    int64_t width = l->settings.gates * l->units;
    l->w = lnr_lane_allocate(width * (l->features + l->units + 4) + l->features + 3 * l->units);
    if (!l->w) {
        return lnr_out_of_memory();
    }
    l->r = l->w + width * l->features;
    l->bias = l->r + width * l->units;
    l->peepholes = l->bias + 2 * width;
    l->gates = l->peepholes + width;
    l->x = l->gates + width;
    l->h = l->x + l->features;
    l->c = l->h + l->units;
    l->reset_h = l->c + l->units;
    return NULL;
}

static lnr_status *run_recurrent(const lnr_call *call) {
    layer l = {.units = call->inputs[LNR_RECURRENT_R]->shape[2]};
    LNR_TRY(lnr_recurrence_of(call->node, &l.settings));
    lnr_view x = lnr_recurrence_view(&l.settings, call->inputs[LNR_RECURRENT_X]);
    l.steps = x.shape[0];
    l.batch = x.shape[1];
    l.features = x.shape[2];
    LNR_TRY(lnr_recurrence_check_lengths(call->inputs[LNR_RECURRENT_LENGTHS], l.steps));
    LNR_TRY(allocate(&l));
    if (l.steps > 0) {
        memset(call->outputs[0]->data, 0, (size_t)lnr_view_bytes(call->outputs[0]));
    }
    for (int direction = 0; direction < l.settings.directions; direction++) {
        l.functions = l.settings.functions[direction];
        load_weights(call, LNR_RECURRENT_W, direction, l.w);
        load_weights(call, LNR_RECURRENT_R, direction, l.r);
        load_weights(call, LNR_RECURRENT_BIAS, direction, l.bias);
        load_weights(call, LNR_RECURRENT_PEEPHOLES, direction, l.peepholes);
        for (int64_t item = 0; item < l.batch; item++) {
            run_sequence(call, &l, direction, item);
        }
    }
    lnr_free(l.w);
    return NULL;
}

const lnr_kernel lnr_reference_recurrent_kernels[] = {
    {"RNN", LNR_FLOATS, run_recurrent},
    {"GRU", LNR_FLOATS, run_recurrent},
    {"LSTM", LNR_FLOATS, run_recurrent},
    {0},
};
