// Attention, by blocks of queries. A block's scores stay in the cache from the product with K,
// through the softmax, to the product with V, so memory is linear in the length. Only the keys that
// some query of the block sees are multiplied.
//
// The heads that share a key head go through it together: their queries are the rows of one matrix,
// position by position. Each thread packs K and V for itself, one key head at a time, unless there
// are so few rows that reading them where they lie is quicker. A head of 16-bit floats is first
// widened, in the same way.

#include "backends/attention.h"

#include <math.h>

#include "backends/cpu/pack.h"
#include "backends/cpu/quantize.h"

enum {
    MOST_ROWS = 48,   // In a block.
    FEW_FOR_KEYS = 4, // Up to this many rows do not pay for packing K. One block does not for V.
    VALUES_AT_ONCE = 4096, // Of a panel of V: they stay in level 1, and sums stay short.
    KEYS_IN_PLACE = 32,    // The rows of V at once, if it is not packed.
    LINE = 16,             // The floats in a cache line.
};

typedef struct plan {
    int64_t rows, block_rows, blocks; // For each key head.
    bool packs_keys, packs_values;
    int64_t score_stride;
    int64_t keys_at, values_at, scores_at, bias_at, sums_at; // In a thread's part of the scratch,
    int64_t wide_keys_at, wide_values_at;
    int64_t part_size; // which has this many floats.
} plan;

// What a thread has packed last.
typedef struct packing {
    int64_t key_head; // Counted over the batch.
    lnr_panels keys, values;
    bool is_checked, is_tame;
} packing;

typedef struct job {
    const lnr_ukernels *ukernels;
    const lnr_narrow_ukernels *narrow;
    const plan *plan;
    lnr_attention attention;
    float *y, *scratch;
    packing *packed; // For each thread.
} job;

typedef struct block {
    const job *job;
    float *scratch;
    packing *packed;
    int64_t item, key_head, rows;
    lnr_keys keys; // All that any of its queries sees.
    const float *queries[MOST_ROWS];
    int64_t heads[MOST_ROWS], positions[MOST_ROWS];
    lnr_keys visible[MOST_ROWS];
    float largest[MOST_ROWS], totals[MOST_ROWS];
} block;

static const lnr_finish unchanged = {1, -INFINITY, INFINITY};
static const int64_t no_offset = 0;

// Planning ----------------------------------------------------------------------------------------

static bool accepts(const lnr_node *node) {
    const lnr_value *mask = lnr_node_input(node, LNR_ATTENTION_MASK);
    return lnr_dtype_in(lnr_node_input(node, LNR_ATTENTION_V)->type.dtype,
                        LNR_FLOAT32_ONLY | LNR_HALF_FLOATS) &&
           (!mask || mask->type.dtype == LNR_FLOAT32 || mask->type.dtype == LNR_BOOL) &&
           !lnr_node_output(node, 1);
}

// From one position of a head of K or V to the next, once it is float32.
static int64_t stride_of(const lnr_view *view) {
    return view->dtype == LNR_FLOAT32 ? view->strides[2] : view->shape[3];
}

// The first `count` keys of one head as the columns of a matrix, and its values as the rows of one.
static lnr_matrices keys_of(const lnr_attention *a, int64_t count) {
    return (lnr_matrices){{0}, a->depth, count, 1, 1, stride_of(a->k)};
}

static lnr_matrices values_of(const lnr_attention *a, int64_t count) {
    return (lnr_matrices){{0}, count, a->value_depth, 1, stride_of(a->v), 1};
}

static int64_t take(plan *p, int64_t count) {
    int64_t offset = p->part_size;
    p->part_size += lnr_round_up(count, LINE);
    return offset;
}

// Which keys a block multiplies decides the order of its sums, so blocks may depend on the threads
// only where all their rows see the same keys. That is so for one new token, when there may be too
// few key heads to go round.
static void share_out_heads(plan *p, const lnr_attention *a, int threads) {
    bool sees_alike = a->queries == 1 && (!a->has_mask || a->mask.strides[1] == 0);
    if (sees_alike && p->blocks == 1) {
        p->block_rows = lnr_ceil_div(p->rows, lnr_max(threads / (a->batch * a->key_heads), 1));
        p->blocks = lnr_ceil_div(p->rows, p->block_rows);
    }
}

static lnr_status *resize(lnr_call *call) {
    const lnr_ukernels *ukernels = lnr_ukernels_of(call);
    lnr_attention a = lnr_attention_of(call);
    if (a.keys == 0 || a.depth == 0) {
        call->declined = true;
        return NULL;
    }
    plan *p = call->plan;
    *p = (plan){.rows = a.group * a.queries};
    p->block_rows = lnr_ceil_div(p->rows, lnr_ceil_div(p->rows, MOST_ROWS));
    p->block_rows = lnr_min(lnr_round_up(p->block_rows, ukernels->tile_rows), MOST_ROWS);
    p->blocks = lnr_ceil_div(p->rows, p->block_rows);
    p->packs_keys = p->rows > FEW_FOR_KEYS;
    p->packs_values = p->blocks > 1 || a.value_depth % ukernels->lanes != 0;
    // An odd number of lines, so that the rows of a tile fall into different sets of the cache.
    p->score_stride = lnr_round_up(a.keys, ukernels->panel_width);
    p->score_stride = (lnr_ceil_div(p->score_stride, LINE) | 1) * LINE;

    lnr_matrices keys = keys_of(&a, a.keys), values = values_of(&a, a.keys);
    p->keys_at = take(p, p->packs_keys ? lnr_panels_of(ukernels, &keys).size : 0);
    p->values_at = take(p, p->packs_values ? lnr_panels_of(ukernels, &values).size : 0);
    p->wide_keys_at = take(p, a.k->dtype == LNR_FLOAT32 ? 0 : a.keys * a.depth);
    p->wide_values_at = take(p, a.v->dtype == LNR_FLOAT32 ? 0 : a.keys * a.value_depth);
    p->scores_at = take(p, lnr_min(p->block_rows, p->rows) * p->score_stride);
    p->bias_at = take(p, a.keys);
    p->sums_at = take(p, p->block_rows * a.value_depth);

    double scores = (double)(a.batch * a.heads * a.queries) * (double)a.keys;
    double cycles_per_vector = (double)(a.depth + a.value_depth) / (p->packs_keys ? 2 : 1) + 12;
    lnr_call_spread(call, scores * cycles_per_vector / ukernels->lanes);
    share_out_heads(p, &a, call->threads);
    call->threads = (int)lnr_min(call->threads, a.batch * a.key_heads * p->blocks);
    lnr_call_reserve(call, lnr_saturating_mul(p->part_size, call->threads));
    return NULL;
}

// Which keys a block sees -------------------------------------------------------------------------

static int64_t mask_row(const block *b, int64_t row) {
    return lnr_attention_row(&b->job->attention.mask, b->item, b->heads[row], b->positions[row]);
}

static void span_visible_keys(block *b) {
    b->keys = (lnr_keys){b->job->attention.keys, 0};
    for (int64_t row = 0; row < b->rows; row++) {
        lnr_keys keys = b->visible[row];
        if (keys.begin < keys.end) {
            b->keys =
                (lnr_keys){lnr_min(b->keys.begin, keys.begin), lnr_max(b->keys.end, keys.end)};
        }
    }
}

static void find_rows(block *b, int64_t first) {
    const lnr_attention *a = &b->job->attention;
    int64_t position = first / a->group, member = first % a->group;
    for (int64_t row = 0; row < b->rows; row++) {
        b->heads[row] = b->key_head * a->group + member;
        b->positions[row] = position;
        b->queries[row] =
            (const float *)a->q->data + lnr_attention_row(a->q, b->item, b->heads[row], position);
        lnr_keys keys = lnr_attention_keys(a, b->item, position);
        if (a->mask.dtype == LNR_BOOL && keys.begin < keys.end) {
            keys = lnr_attention_trim(a, mask_row(b, row), keys);
        }
        b->visible[row] = keys;
        b->totals[row] = 0;
        if (++member == a->group) {
            member = 0;
            position++;
        }
    }
    span_visible_keys(b);
}

// What is added to the scores of a row's visible keys, or NULL for nothing.
static const float *bias_of(const block *b, int64_t row) {
    const lnr_view *mask = &b->job->attention.mask;
    if (!b->job->attention.has_mask) {
        return NULL;
    }
    lnr_keys keys = b->visible[row];
    int64_t count = keys.end - keys.begin, stride = mask->strides[3];
    int64_t start = mask_row(b, row) + keys.begin * stride;
    float *bias = b->scratch + b->job->plan->bias_at;
    if (mask->dtype == LNR_FLOAT32) {
        if (stride == 1) {
            return (const float *)mask->data + start;
        }
        lnr_copy_row(bias, 1, (const float *)mask->data + start, stride, count, sizeof *bias);
        return bias;
    }
    const uint8_t *allowed = (const uint8_t *)mask->data + start;
    if (stride == 1 && !memchr(allowed, 0, (size_t)count)) {
        return NULL;
    }
    static const float biases[] = {-INFINITY, 0};
    for (int64_t i = 0; i < count; i++) {
        bias[i] = biases[allowed[i * stride] != 0];
    }
    return bias;
}

// A block's arithmetic ----------------------------------------------------------------------------

static float *head_of(const block *b, int input) {
    const job *j = b->job;
    const lnr_view *view = input == LNR_ATTENTION_K ? j->attention.k : j->attention.v;
    return view->dtype == LNR_FLOAT32
               ? (float *)view->data + lnr_attention_row(view, b->item, b->key_head, 0)
               : b->scratch +
                     (input == LNR_ATTENTION_K ? j->plan->wide_keys_at : j->plan->wide_values_at);
}

static float *scores_of(const block *b, int64_t row) {
    return b->scratch + b->job->plan->scores_at + row * b->job->plan->score_stride;
}

// The keys that are packed: a cache may have room for many more than the last query sees.
static int64_t keys_in_use(const block *b) {
    const lnr_attention *a = &b->job->attention;
    return lnr_attention_keys(a, b->item, a->queries - 1).end;
}

static void widen(const block *b, const lnr_view *view, float *wide) {
    const lnr_weight_kind kind = lnr_weight_kind_of(view->dtype);
    const int64_t keys = kind ? keys_in_use(b) : 0, depth = view->shape[3];
    const int64_t together = view->strides[2] == depth ? keys : 1;
    for (int64_t key = 0; depth > 0 && key < keys; key += together) {
        const uint16_t *from =
            (const uint16_t *)view->data + lnr_attention_row(view, b->item, b->key_head, key);
        b->job->narrow->widen(kind, from, wide + key * depth, together * depth);
    }
}

static void pack(const block *b) {
    const job *j = b->job;
    widen(b, j->attention.k, head_of(b, LNR_ATTENTION_K));
    widen(b, j->attention.v, head_of(b, LNR_ATTENTION_V));
    if (!j->plan->packs_keys && !j->plan->packs_values) {
        return;
    }
    lnr_matrices keys = keys_of(&j->attention, keys_in_use(b));
    lnr_matrices values = values_of(&j->attention, keys.columns);
    keys.starts.data = head_of(b, LNR_ATTENTION_K);
    values.starts.data = head_of(b, LNR_ATTENTION_V);
    if (j->plan->packs_keys) {
        b->packed->keys = lnr_panels_of(j->ukernels, &keys);
        lnr_pack(j->ukernels, 1, &keys, b->scratch + j->plan->keys_at);
    }
    if (j->plan->packs_values) {
        b->packed->values = lnr_panels_of(j->ukernels, &values);
        lnr_pack(j->ukernels, 1, &values, b->scratch + j->plan->values_at);
    }
}

// Whether a vector is finite, and so short that its scaled product with another such is tame.
static bool is_tame(const job *j, const float *x, int64_t count) {
    float square;
    j->ukernels->dots(&(lnr_row_product){1, count, x, x, 0, 0, &square, &unchanged});
    return square * fabs(j->attention.scale) < LNR_TAME_SCORE;
}

static bool has_tame_head(const block *b) {
    const job *j = b->job;
    packing *packed = b->packed;
    if (!packed->is_checked) {
        packed->is_checked = true;
        packed->is_tame = is_tame(j, b->scratch + j->plan->keys_at, packed->keys.size) &&
                          is_tame(j, b->scratch + j->plan->values_at, packed->values.size);
    }
    return packed->is_tame;
}

// A causal or padding mask often comes as floats. The keys that it swamps add exactly nothing,
// unless a NaN or an infinity would have come through them.
static void skip_swamped_keys(block *b) {
    const lnr_attention *a = &b->job->attention;
    for (int64_t row = 0; row < b->rows; row++) {
        lnr_keys all = b->visible[row];
        lnr_keys left =
            all.begin < all.end ? lnr_attention_trim_swamped(a, mask_row(b, row), all) : all;
        if (left.end - left.begin < all.end - all.begin && has_tame_head(b) &&
            is_tame(b->job, b->queries[row], a->depth)) {
            b->visible[row] = left;
        }
    }
    span_visible_keys(b);
}

static void multiply_keys_in_place(const block *b) {
    const lnr_attention *a = &b->job->attention;
    int64_t stride = stride_of(a->k);
    for (int64_t row = 0; row < b->rows; row++) {
        b->job->ukernels->dots(
            &(lnr_row_product){b->keys.end - b->keys.begin, a->depth, b->queries[row],
                               head_of(b, LNR_ATTENTION_K) + b->keys.begin * stride, stride, 0,
                               scores_of(b, row) + b->keys.begin, &unchanged});
    }
}

// By whole panels, which the rows of scores have room for.
static void multiply_packed_keys(const block *b) {
    const job *j = b->job;
    const lnr_panels panels = b->packed->keys;
    lnr_strip strip = {.rows = b->rows,
                       .columns = panels.width,
                       .a = b->queries,
                       .offsets = &no_offset,
                       .segments = 1,
                       .run = j->attention.depth,
                       .b_stride = panels.width,
                       .c_stride = j->plan->score_stride,
                       .upcoming_bytes = panels.panel_size * (int64_t)sizeof(float)};
    for (int64_t panel = b->keys.begin / panels.width; panel * panels.width < b->keys.end;
         panel++) {
        strip.b = b->scratch + j->plan->keys_at + panel * panels.panel_size;
        strip.upcoming = (uintptr_t)(strip.b + panels.panel_size);
        strip.c = scores_of(b, 0) + panel * panels.width;
        j->ukernels->gemm(&strip);
    }
}

static void clear(float *row, int64_t begin, int64_t end) {
    if (begin < end) {
        memset(row + begin, 0, (size_t)(end - begin) * sizeof *row);
    }
}

// This and the next each go through all the rows, so that the CPU can start on one row while it
// waits for the maximum or the total of the one before.
static void score_keys(block *b) {
    const lnr_attention *a = &b->job->attention;
    lnr_scoring scoring = {(float)a->scale, (float)a->softcap, NULL, a->hides_below};
    for (int64_t row = 0; row < b->rows; row++) {
        lnr_keys keys = b->visible[row];
        float *scores = scores_of(b, row);
        clear(scores, b->keys.begin, lnr_min(keys.begin, b->keys.end));
        clear(scores, lnr_max(keys.end, b->keys.begin), b->keys.end);
        if (keys.begin < keys.end) {
            scoring.bias = bias_of(b, row);
            b->job->ukernels->score_keys(&scoring, scores + keys.begin, keys.end - keys.begin,
                                         &b->largest[row]);
        }
    }
}

static void weigh_keys(block *b) {
    const lnr_attention *a = &b->job->attention;
    for (int64_t row = 0; row < b->rows; row++) {
        lnr_keys keys = b->visible[row];
        if (keys.begin == keys.end) {
            continue;
        }
        float *scores = scores_of(b, row), *total = &b->totals[row];
        float sink = a->sinks ? (float)lnr_attention_sink(a, b->heads[row]) : -INFINITY;
        float shift = sink > b->largest[row] ? sink : b->largest[row];
        shift = shift == -INFINITY ? 0 : shift;
        b->job->ukernels->weigh_keys(scores + keys.begin, keys.end - keys.begin, shift, total);
        if (sink != -INFINITY) {
            *total += expf(sink - shift);
        }
        if (a->spelling == LNR_GUARDED_SOFTMAX && !(*total > 0)) {
            clear(scores, keys.begin, keys.end);
            *total = 1;
        }
    }
}

static void multiply_values(const block *b) {
    const job *j = b->job;
    const lnr_attention *a = &j->attention;
    const float *values = head_of(b, LNR_ATTENTION_V), *weights[MOST_ROWS];
    int64_t width = j->ukernels->panel_width, stride = stride_of(a->v), panel_stride = width;
    if (j->plan->packs_values) {
        values = b->scratch + j->plan->values_at;
        stride = b->packed->values.width;
        panel_stride = b->packed->values.panel_size;
    }
    for (int64_t row = 0; row < b->rows; row++) {
        weights[row] = scores_of(b, row);
    }
    float *sums = b->scratch + j->plan->sums_at;
    if (j->plan->rows == 1) {
        j->ukernels->gemv(&(lnr_row_product){
            a->value_depth, b->keys.end - b->keys.begin, weights[0] + b->keys.begin,
            values + b->keys.begin * stride, stride, panel_stride, sums, &unchanged});
        return;
    }
    // Where V lies, its rows may be so far apart that they share a few sets of the cache.
    const int64_t step = j->plan->packs_values ? VALUES_AT_ONCE / width : KEYS_IN_PLACE;
    for (int64_t key = b->keys.begin; key < b->keys.end; key += step) {
        const float *panel = values + key * stride;
        for (int64_t column = 0; column < a->value_depth; column += width) {
            const float *from = panel + column / width * panel_stride;
            j->ukernels->gemm(&(lnr_strip){b->rows, lnr_min(width, a->value_depth - column),
                                           weights, &key, 1, lnr_min(step, b->keys.end - key), from,
                                           stride, sums + column, a->value_depth,
                                           key > b->keys.begin, NULL, (uintptr_t)from});
        }
    }
}

// In whole lines first, which compilers vectorise. A row is too short to pay for a micro-kernel.
static void scale_row(const float *restrict x, float factor, float *restrict y, int64_t count) {
    for (; count >= LINE; count -= LINE, x += LINE, y += LINE) {
        for (int i = 0; i < LINE; i++) {
            y[i] = x[i] * factor;
        }
    }
    for (int64_t i = 0; i < count; i++) {
        y[i] = x[i] * factor;
    }
}

// The softmax's division comes last, where there are fewer numbers to divide.
static void store(const block *b) {
    const lnr_attention *a = &b->job->attention;
    const int64_t depth = a->value_depth;
    for (int64_t row = 0; row < b->rows; row++) {
        int64_t index = (b->item * a->queries + b->positions[row]) * a->heads + b->heads[row];
        float *y = b->job->y + index * depth;
        if (b->totals[row] == 0 && !a->spelling) {
            clear(y, 0, depth);
            continue;
        }
        scale_row(b->scratch + b->job->plan->sums_at + row * depth, 1 / b->totals[row], y, depth);
    }
}

static void run_block(const void *context, int64_t index, int worker) {
    const job *j = context;
    const plan *p = j->plan;
    int64_t key_head = index / p->blocks, first = index % p->blocks * p->block_rows;
    block b; // Clearing all its rows would take as long as a small block's arithmetic.
    b.job = j;
    b.scratch = j->scratch + worker * p->part_size;
    b.packed = &j->packed[worker];
    b.item = key_head / j->attention.key_heads;
    b.key_head = key_head % j->attention.key_heads;
    b.rows = lnr_min(p->block_rows, p->rows - first);
    find_rows(&b, first);
    if (b.keys.begin < b.keys.end) {
        if (b.packed->key_head != key_head) {
            b.packed->key_head = key_head;
            b.packed->is_checked = false;
            pack(&b);
        }
        if (j->attention.mask.dtype == LNR_FLOAT32 && p->rows > MOST_ROWS) {
            skip_swamped_keys(&b);
        }
        (p->packs_keys ? multiply_packed_keys : multiply_keys_in_place)(&b);
        score_keys(&b);
        weigh_keys(&b);
        multiply_values(&b);
    }
    store(&b);
}

static lnr_status *run(const lnr_call *call) {
    packing packed[LNR_MAX_THREADS];
    for (int worker = 0; worker < call->threads; worker++) {
        packed[worker].key_head = -1;
    }
    job j = {lnr_ukernels_of(call),  lnr_narrow_of(call), call->plan, lnr_attention_of(call),
             call->outputs[0]->data, call->scratch,       packed};
    LNR_TRY(lnr_attention_check_counts(&j.attention));
    lnr_parallel_for(call->threads, j.attention.batch * j.attention.key_heads * j.plan->blocks,
                     run_block, &j);
    return NULL;
}

const lnr_kernel lnr_cpu_attention_kernels[] = {
    {"lanner.Attention", LNR_FLOAT32_ONLY, run, NULL, "attention", accepts, .resize = resize,
     .flushes = true, .plan_size = sizeof(plan),
     .strides = {LNR_DENSE_ROWS, LNR_DENSE_ROWS, LNR_DENSE_ROWS, LNR_ANY_STRIDES}},
    {0},
};
