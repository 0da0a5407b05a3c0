// RNN, GRU and LSTM. One product gives what the input adds to the gates at all steps. Each step
// then multiplies the state by R, and applies the gates.
//
// A "track" is one direction of some items of the batch. Tracks need nothing from one another, so
// each has a thread to itself. If that leaves most threads idle, they share every step's product.

#include "backends/cpu/gate_weights.h"
#include "backends/cpu/gates.h"
#include "backends/cpu/product.h"

// Fewer items than this leave the tile of a product too short to be worth a track.
enum { FEWEST_ITEMS = 4 };

typedef struct plan {
    lnr_gate_weights layer;
    int64_t steps, batch;
    int64_t slices; // Of the batch.
    int step_threads;
    lnr_product projection;
    int64_t packed_at, bias_at, projected_at, sums_at, states_at[2]; // In the scratch.
} plan;

// Planning ----------------------------------------------------------------------------------------

static lnr_product product_of(const lnr_call *call, const lnr_gate_weights *l, lnr_gate_part which,
                              lnr_view rows) {
    return (lnr_product){.rows = rows,
                         .columns = l->matrices[which].columns,
                         .run = l->matrices[which].depth,
                         .taps = {1, 1},
                         .b_stride = l->panels[which].width,
                         .panel_stride = l->panels[which].panel_size,
                         .c_stride = l->width,
                         .epilogue = lnr_epilogue_of(call->node)};
}

static lnr_view rows_of(int64_t count, int64_t stride) {
    return (lnr_view){.rank = 1, .shape = {count}, .strides = {stride}};
}

static void plan_threads(lnr_call *call, plan *p) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    int directions = p->layer.settings.directions;
    lnr_product step = product_of(call, &p->layer, LNR_OF_STATE, rows_of(p->batch, p->layer.units));
    double step_cycles = lnr_product_cycles(cpu, &step);
    lnr_call_spread(call, directions * (lnr_product_cycles(cpu, &p->projection) +
                                        (double)p->steps * step_cycles));
    p->slices = lnr_max(1, lnr_min(call->threads / directions, p->batch / FEWEST_ITEMS));

    lnr_call one_step = *call;
    lnr_call_spread(&one_step, step_cycles);
    p->step_threads = one_step.threads >= 2 * directions * p->slices ? one_step.threads : 1;
    if (p->step_threads > 1) {
        p->slices = 1;
    }
}

static lnr_status *resize(lnr_call *call) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    plan *p = call->plan;
    lnr_gate_weights *l = &p->layer;
    LNR_TRY(lnr_gate_weights_describe(cpu->ukernels, call->node, call->inputs[LNR_RECURRENT_W],
                                      call->inputs[LNR_RECURRENT_R], l));
    if (l->features == 0) {
        call->declined = true;
        return NULL;
    }
    lnr_view rows = lnr_recurrence_view(&l->settings, call->inputs[LNR_RECURRENT_X]);
    rows.rank = 2;
    p->steps = rows.shape[0];
    p->batch = rows.shape[1];
    p->projection = product_of(call, l, LNR_OF_INPUT, rows);
    plan_threads(call, p);
    int directions = l->settings.directions;
    if (p->steps > 0) {
        lnr_product_split(cpu, &p->projection, directions, call->threads);
    }
    int64_t items = directions * p->batch;
    p->packed_at = call->prepared ? 0 : lnr_call_reserve(call, l->packed_at[LNR_GATE_PARTS]);
    p->bias_at = lnr_call_reserve(call, directions * l->width);
    p->projected_at = lnr_call_reserve(call, p->steps * items * l->width);
    p->sums_at = lnr_call_reserve(call, items * l->width);
    for (int i = 0; i < 2; i++) {
        p->states_at[i] = lnr_call_reserve(call, items * l->units);
    }
    call->algorithm = p->batch == 1 ? "recurrent gemv" : "recurrent gemm";
    return NULL;
}

// The input's share -------------------------------------------------------------------------------

typedef struct job {
    const lnr_call *call;
    const plan *plan;
    const float *packed;
    float *scratch;
} job;

static const float *packed_of(const job *j, lnr_gate_part which, int64_t direction) {
    const lnr_gate_weights *l = &j->plan->layer;
    return j->packed + l->packed_at[which] + direction * l->panels[which].matrix_size;
}

// The half of B that goes with W, or with R; NULL if there is no B.
static const float *bias_of(const job *j, lnr_gate_part which, int64_t direction) {
    const lnr_gate_weights *l = &j->plan->layer;
    int64_t offset = (2 * direction + (which != LNR_OF_INPUT)) * l->width;
    return lnr_floats_at(lnr_call_floats(j->call, LNR_RECURRENT_BIAS), offset);
}

// R's bias joins W's, so that it is added once and not at each step. GRU's candidate keeps its own,
// which the reset gate may have to scale.
static void join_biases(const job *j, int64_t direction) {
    const lnr_gate_weights *l = &j->plan->layer;
    float *joined = j->scratch + j->plan->bias_at + direction * l->width;
    memcpy(joined, bias_of(j, LNR_OF_INPUT, direction), (size_t)l->width * sizeof *joined);
    lnr_ukernels_of(j->call)->binary(LNR_BINARY_ADD, (lnr_rows){joined},
                                     (lnr_rows){bias_of(j, LNR_OF_STATE, direction)}, joined, 1,
                                     l->matrices[LNR_OF_STATE].columns);
}

// The result is [direction][step][item][gate][unit].
static void project(const void *context, int64_t index, int worker) {
    (void)worker;
    const job *j = context;
    const plan *p = j->plan;
    int64_t tasks = lnr_product_tasks(&p->projection), direction = index / tasks;
    int64_t offset = direction * p->layer.width;
    lnr_operands operands = {
        .a = lnr_call_floats(j->call, LNR_RECURRENT_X),
        .b = packed_of(j, LNR_OF_INPUT, direction),
        .c = j->scratch + p->projected_at + offset * p->steps * p->batch,
        .bias = bias_of(j, LNR_OF_INPUT, direction) ? j->scratch + p->bias_at + offset : NULL};
    lnr_product_run(lnr_cpu_of(j->call->backend), &p->projection, &operands, index % tasks);
}

// The recurrence ----------------------------------------------------------------------------------

typedef struct track {
    const job *job;
    int64_t direction, first, count; // The last two are items of the batch.
    lnr_gates gates;
    lnr_product products[LNR_GATE_PARTS];
    float *sums, *states[2]; // Of the first item.
} track;

typedef struct multiplication {
    const lnr_cpu *cpu;
    const lnr_product *product;
    lnr_operands operands;
    bool backwards;
} multiplication;

static void multiply_block(const void *context, int64_t index, int worker) {
    (void)worker;
    const multiplication *m = context;
    lnr_product_run(m->cpu, m->product, &m->operands,
                    m->backwards ? lnr_product_tasks(m->product) - 1 - index : index);
}

// A lone thread reads R back to front at every other step. If R outgrows the cache, the step then
// starts with the blocks that are still there, and not with those that were pushed out first.
static void multiply(const track *t, lnr_gate_part which, int64_t time, lnr_operands operands) {
    int threads = t->job->plan->step_threads;
    operands.b = packed_of(t->job, which, t->direction);
    multiplication m = {lnr_cpu_of(t->job->call->backend), &t->products[which], operands,
                        threads == 1 && time % 2};
    lnr_parallel_for(threads, lnr_product_tasks(m.product), multiply_block, &m);
}

static void plan_step(track *t, lnr_gate_part which, int64_t row_stride) {
    enum { TURNING_SHARES = 4 };
    const plan *p = t->job->plan;
    const lnr_cpu *cpu = lnr_cpu_of(t->job->call->backend);
    int64_t bytes = p->layer.width * p->layer.units * (int64_t)sizeof(float);
    bool turns = p->step_threads == 1 && bytes > cpu->cache_size / 2 && t->count < p->layer.units;
    t->products[which] = product_of(t->job->call, &p->layer, which, rows_of(t->count, row_stride));
    lnr_product_split(cpu, &t->products[which], 1, turns ? TURNING_SHARES : p->step_threads);
}

static int64_t length_of(const track *t, int64_t item) {
    return lnr_recurrence_length(t->job->call->inputs[LNR_RECURRENT_LENGTHS], t->first + item,
                                 t->job->plan->steps);
}

static void sum_gru_candidate(const track *t, int64_t time) {
    const lnr_gate_weights *l = &t->job->plan->layer;
    for (int64_t item = 0; item < t->count; item++) {
        lnr_gates_gru_reset(&t->gates, t->sums + item * l->width, t->states[0] + item * l->units);
    }
    int64_t offset = LNR_GRU_CANDIDATE * l->units;
    const float *reset_h = t->sums + LNR_GRU_RESET * l->units;
    multiply(
        t, LNR_OF_CANDIDATE, time,
        (lnr_operands){.a = l->settings.linear_before_reset ? t->states[0] : reset_h,
                       .c = t->sums + offset,
                       .bias = lnr_floats_at(bias_of(t->job, LNR_OF_STATE, t->direction), offset)});
}

// A sequence that does not reach this step keeps its states, so in reverse it starts at its end.
static void take_step(const track *t, int64_t time, const lnr_view *y) {
    const plan *p = t->job->plan;
    const lnr_gate_weights *l = &p->layer;
    const float *projected = t->job->scratch + p->projected_at +
                             ((t->direction * p->steps + time) * p->batch + t->first) * l->width;
    multiply(t, LNR_OF_STATE, time,
             (lnr_operands){.a = t->states[0], .c = t->sums, .residual = projected});
    if (l->settings.cell == LNR_GRU) {
        sum_gru_candidate(t, time);
    }
    for (int64_t item = 0; item < t->count; item++, projected += l->width) {
        if (time >= length_of(t, item)) {
            continue;
        }
        float *sums = t->sums + item * l->width, *h = t->states[0] + item * l->units;
        if (l->settings.cell == LNR_LSTM) {
            lnr_gates_lstm(&t->gates, sums, h, t->states[1] + item * l->units);
        } else if (l->settings.cell == LNR_GRU) {
            lnr_gates_gru_update(&t->gates, sums, projected + LNR_GRU_CANDIDATE * l->units, h);
        } else {
            lnr_gates_rnn(&t->gates, sums, h);
        }
        int64_t offset =
            time * y->strides[0] + t->direction * y->strides[1] + (t->first + item) * y->strides[2];
        memcpy((float *)y->data + offset, h, (size_t)l->units * sizeof *h);
    }
}

// An item's row of an initial or a final state, or NULL if the node does not have that.
static float *state_row(const track *t, const lnr_view *state, int64_t item) {
    lnr_view view = lnr_recurrence_view(&t->job->plan->layer.settings, state);
    int64_t offset = t->direction * view.strides[0] + (t->first + item) * view.strides[1];
    return state ? (float *)view.data + offset : NULL;
}

static void load_state(const track *t, int index) {
    int64_t units = t->gates.units;
    memset(t->states[index], 0, (size_t)(t->count * units) * sizeof(float));
    for (int64_t item = 0; item < t->count; item++) {
        const float *row =
            state_row(t, t->job->call->inputs[LNR_RECURRENT_INITIAL_H + index], item);
        if (row && length_of(t, item) > 0) {
            memcpy(t->states[index] + item * units, row, (size_t)units * sizeof *row);
        }
    }
}

static void store_state(const track *t, int index) {
    int64_t units = t->gates.units;
    for (int64_t item = 0; item < t->count; item++) {
        float *row = state_row(t, t->job->call->outputs[1 + index], item);
        if (row) {
            memcpy(row, t->states[index] + item * units, (size_t)units * sizeof *row);
        }
    }
}

static void start_track(track *t, const job *j, int64_t index) {
    const plan *p = j->plan;
    const lnr_gate_weights *l = &p->layer;
    int64_t slice = index % p->slices;
    t->job = j;
    t->direction = index / p->slices;
    t->first = p->batch * slice / p->slices;
    t->count = p->batch * (slice + 1) / p->slices - t->first;
    t->gates =
        (lnr_gates){lnr_ukernels_of(j->call), &l->settings, l->units,
                    .peepholes = lnr_floats_at(lnr_call_floats(j->call, LNR_RECURRENT_PEEPHOLES),
                                               t->direction * LNR_LSTM_CANDIDATE * l->units)};
    for (int i = 0; i < l->settings.function_count; i++) {
        t->gates.functions[i] = lnr_unary_of(l->settings.functions[t->direction][i].activation);
    }
    int64_t row = t->direction * p->batch + t->first;
    t->sums = j->scratch + p->sums_at + row * l->width;
    for (int i = 0; i < 2; i++) {
        t->states[i] = j->scratch + p->states_at[i] + row * l->units;
    }
    plan_step(t, LNR_OF_STATE, l->units);
    if (l->settings.cell == LNR_GRU) {
        plan_step(t, LNR_OF_CANDIDATE, l->settings.linear_before_reset ? l->units : l->width);
    }
}

static void run_track(const void *context, int64_t index, int worker) {
    (void)worker;
    const job *j = context;
    const lnr_recurrence *settings = &j->plan->layer.settings;
    track t;
    start_track(&t, j, index);
    for (int i = 0; i < settings->states; i++) {
        load_state(&t, i);
    }
    int64_t longest = 0;
    for (int64_t item = 0; item < t.count; item++) {
        longest = lnr_max(longest, length_of(&t, item));
    }
    lnr_view y = lnr_recurrence_view(settings, j->call->outputs[0]);
    for (int64_t done = 0; done < longest; done++) {
        take_step(&t, settings->reverse[t.direction] ? longest - 1 - done : done, &y);
    }
    for (int i = 0; i < settings->states; i++) {
        store_state(&t, i);
    }
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    const lnr_view *lengths = call->inputs[LNR_RECURRENT_LENGTHS];
    LNR_TRY(lnr_recurrence_check_lengths(lengths, p->steps));
    job j = {call, p, call->prepared, call->scratch};
    if (!j.packed) {
        lnr_gate_weights_pack(lnr_ukernels_of(call), call->threads, &p->layer,
                              call->inputs[LNR_RECURRENT_W]->data,
                              call->inputs[LNR_RECURRENT_R]->data, j.scratch + p->packed_at);
        j.packed = j.scratch + p->packed_at;
    }
    int directions = p->layer.settings.directions;
    for (int i = 0; i < directions && call->inputs[LNR_RECURRENT_BIAS]; i++) {
        join_biases(&j, i);
    }
    if (p->steps > 0) {
        lnr_parallel_for(call->threads, directions * lnr_product_tasks(&p->projection), project,
                         &j);
        if (lengths) {
            memset(call->outputs[0]->data, 0, (size_t)lnr_view_bytes(call->outputs[0]));
        }
    }
    lnr_parallel_for(p->step_threads > 1 ? 1 : call->threads, directions * p->slices, run_track,
                     &j);
    return NULL;
}

// The activations that no micro-kernel has are rare enough for the reference kernel.
static bool accepts(const lnr_node *node) {
    lnr_recurrence settings;
    lnr_status *status = lnr_recurrence_of(node, &settings);
    bool tuned = !status;
    for (int direction = 0; tuned && direction < settings.directions; direction++) {
        for (int i = 0; i < settings.function_count; i++) {
            tuned &= settings.functions[direction][i].kind == LNR_GATE_FUSED;
        }
    }
    lnr_status_free(status);
    return tuned;
}

#define LAYER(op_name)                                                                             \
    {                                                                                              \
        op_name, LNR_FLOAT32_ONLY, run, .accepts = accepts, .flushes = true,                       \
            .prepare = lnr_gate_weights_prepare, .resize = resize, .plan_size = sizeof(plan),      \
            .strides = {LNR_DENSE_ROWS}                                                            \
    }

const lnr_kernel lnr_cpu_recurrent_kernels[] = {LAYER("RNN"), LAYER("GRU"), LAYER("LSTM"), {0}};
