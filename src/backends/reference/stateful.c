// The layers that carry a state: linear attention a head at a time, and causal convolution a
// channel at a time.

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "base/memory.h"

static void load_or_clear(const lnr_view *view, int outer_axes, int64_t lane, double *values,
                          int64_t count) {
    if (view) {
        lnr_lane_load(view, outer_axes, lane, values);
    } else {
        memset(values, 0, (size_t)count * sizeof *values);
    }
}

static void store_if_wanted(const lnr_view *view, int outer_axes, int64_t lane,
                            const double *values) {
    if (view) {
        lnr_lane_store(view, outer_axes, lane, values);
    }
}

// LinearAttention ---------------------------------------------------------------------------------

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, BETA };

typedef struct recurrence {
    const lnr_call *call;
    int64_t query_heads, key_heads, state_heads, depth, value_depth;
    double scale;
    double *state;  // [depth, value_depth].
    double *probe;  // A key, a query or the decays.
    double *update; // A value, and then what is written of it.
    double *answer; // The probe times the state.
} recurrence;

// One head of a token, in [batch, tokens, heads * depth].
static void load_head(const lnr_view *view, int64_t token, int64_t head, int64_t depth,
                      double *values) {
    for (int64_t i = 0; i < depth; i++) {
        values[i] =
            lnr_load_float(view->dtype, view->data, token * view->shape[2] + head * depth + i);
    }
}

static void consult(const recurrence *r) {
    memset(r->answer, 0, (size_t)r->value_depth * sizeof *r->answer);
    for (int64_t i = 0; i < r->depth; i++) {
        for (int64_t j = 0; j < r->value_depth; j++) {
            r->answer[j] += r->probe[i] * r->state[i * r->value_depth + j];
        }
    }
}

static void decay(const recurrence *r, const lnr_view *rates, int64_t token, int64_t head) {
    int64_t count = rates->shape[2] / r->state_heads;
    load_head(rates, token, head, count, r->probe);
    for (int64_t i = 0; i < r->depth; i++) {
        double factor = exp(r->probe[i % count]);
        for (int64_t j = 0; j < r->value_depth; j++) {
            r->state[i * r->value_depth + j] *= factor;
        }
    }
}

static void remember(const recurrence *r, int64_t token, int64_t head) {
    const lnr_view *const *inputs = r->call->inputs;
    load_head(inputs[KEY], token, head / (r->state_heads / r->key_heads), r->depth, r->probe);
    load_head(inputs[VALUE], token, head, r->value_depth, r->update);
    if (inputs[BETA]) {
        double beta;
        load_head(inputs[BETA], token, head % inputs[BETA]->shape[2], 1, &beta);
        consult(r);
        for (int64_t j = 0; j < r->value_depth; j++) {
            r->update[j] = beta * (r->update[j] - r->answer[j]);
        }
    }
    for (int64_t i = 0; i < r->depth; i++) {
        for (int64_t j = 0; j < r->value_depth; j++) {
            r->state[i * r->value_depth + j] += r->probe[i] * r->update[j];
        }
    }
}

// The output has as many heads as the queries or the state, whichever are more.
static void recall(const recurrence *r, int64_t token, int64_t state_head) {
    const lnr_view *output = r->call->outputs[0];
    int64_t heads = lnr_max(r->query_heads, r->state_heads), readers = heads / r->state_heads;
    for (int64_t head = state_head * readers; head < (state_head + 1) * readers; head++) {
        load_head(r->call->inputs[QUERY], token, head / (heads / r->query_heads), r->depth,
                  r->probe);
        consult(r);
        for (int64_t j = 0; j < r->value_depth; j++) {
            lnr_store_float(output->dtype, output->data,
                            (token * heads + head) * r->value_depth + j, r->scale * r->answer[j]);
        }
    }
}

static void recur(const recurrence *r, int64_t item, int64_t head) {
    const lnr_call *call = r->call;
    int64_t length = call->inputs[QUERY]->shape[1], lane = item * r->state_heads + head;
    load_or_clear(call->inputs[PAST_STATE], 2, lane, r->state, r->depth * r->value_depth);
    for (int64_t token = item * length; token < (item + 1) * length; token++) {
        if (call->inputs[DECAY]) {
            decay(r, call->inputs[DECAY], token, head);
        }
        remember(r, token, head);
        recall(r, token, head);
        store_if_wanted(call->outputs[2], 3, token * r->state_heads + head, r->state);
    }
    store_if_wanted(call->outputs[1], 2, lane, r->state);
}

static lnr_status *run_linear_attention(const lnr_call *call) {
    const lnr_view *query = call->inputs[QUERY];
    recurrence r = {call, lnr_node_int(call->node, "q_num_heads"),
                    lnr_node_int(call->node, "kv_num_heads")};
    r.state_heads = lnr_max(r.key_heads, lnr_node_int(call->node, "v_num_heads"));
    r.depth = query->shape[2] / r.query_heads;
    r.value_depth = call->inputs[VALUE]->shape[2] / r.state_heads;
    r.scale = lnr_node_float(call->node, "scale");
    r.scale = r.scale != 0 ? r.scale : 1 / sqrt((double)r.depth);
    r.state = lnr_lane_allocate(lnr_saturating_mul(r.depth + 2, r.value_depth + 1));
    if (!r.state) {
        return lnr_out_of_memory();
    }
    r.probe = r.state + r.depth * r.value_depth;
    r.update = r.probe + r.depth;
    r.answer = r.update + r.value_depth;
    for (int64_t lane = 0; lane < query->shape[0] * r.state_heads; lane++) {
        recur(&r, lane / r.state_heads, lane % r.state_heads);
    }
    lnr_free(r.state);
    return NULL;
}

// CausalConvWithState -----------------------------------------------------------------------------

enum { INPUT, WEIGHT, BIAS, HISTORY };

static lnr_status *run_causal_conv(const lnr_call *call) {
    const lnr_view *input = call->inputs[INPUT], *weight = call->inputs[WEIGHT];
    int64_t channels = input->shape[1], length = input->shape[2], taps = weight->shape[2];
    int64_t dilation = lnr_node_int(call->node, "dilation");
    int64_t kept = lnr_saturating_mul(taps - 1, dilation);
    bool activates = strcmp(lnr_node_string(call->node, "activation"), "none") != 0;
    lnr_activation activation = {activates ? LNR_SWISH : LNR_NO_ACTIVATION, 1};
    double *samples = lnr_lane_allocate(lnr_saturating_add(kept, 2 * length + taps));
    if (!samples) {
        return lnr_out_of_memory();
    }
    double *weights = samples + kept + length, *sums = weights + taps;
    for (int64_t lane = 0; lane < input->shape[0] * channels; lane++) {
        double bias;
        load_or_clear(call->inputs[BIAS], 1, lane % channels, &bias, 1);
        load_or_clear(call->inputs[HISTORY], 2, lane, samples, kept);
        lnr_lane_load(input, 2, lane, samples + kept);
        lnr_lane_load(weight, 1, lane % channels, weights);
        for (int64_t t = 0; t < length; t++) {
            double sum = bias;
            for (int64_t tap = 0; tap < taps; tap++) {
                sum += weights[tap] * samples[t + tap * dilation];
            }
            sums[t] = lnr_reference_activate(activation, sum);
        }
        lnr_lane_store(call->outputs[0], 2, lane, sums);
        store_if_wanted(call->outputs[1], 2, lane, samples + length);
    }
    lnr_free(samples);
    return NULL;
}

const lnr_kernel lnr_reference_stateful_kernels[] = {
    {"LinearAttention", LNR_FLOATS, run_linear_attention},
    {"CausalConvWithState", LNR_FLOATS, run_causal_conv},
    {0},
};
