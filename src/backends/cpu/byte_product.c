// Matrix products and convolutions of codes, cut into tasks like those of floats. Each sum is taken
// over the whole depth at once, so only the result is ever stored.

#include "backends/cpu/byte_layer.h"
#include "backends/cpu/matmul.h"
#include "backends/cpu/move.h"
#include "backends/cpu/patches.h"

// A batch of products, or a convolution's groups. Strides are in elements.
typedef struct plan {
    lnr_product product;
    lnr_byte_matrices weights;
    lnr_byte_panels panels;
    lnr_byte_epilogue epilogue;
    lnr_view a_starts, b_numbers; // For each product.
    int64_t y_step, channel_step; // From one to the next.
    int64_t segments;
    int64_t offsets_at, packed_at; // In the scratch.
    lnr_patches patches;           // A matrix product has only `padded` and `staged_at`.
} plan;

// Weights -----------------------------------------------------------------------------------------

static bool is_conv(const lnr_node *node) {
    return lnr_node_is(node, "lanner.IntegerConv");
}

static bool has_zero_points(const lnr_node *node) {
    const lnr_value *zeros = lnr_node_input(node, LNR_W_ZERO_INPUT);
    const uint8_t middle = lnr_node_input(node, 1)->type.dtype == LNR_UINT8 ? 128 : 0;
    if (!zeros || !zeros->constant) {
        return zeros || middle;
    }
    const uint8_t *codes = zeros->constant->view.data;
    size_t count = (size_t)lnr_view_count(&zeros->constant->view);
    return *codes != middle || memcmp(codes, codes + 1, count - 1) != 0; // Each equals the next.
}

static lnr_byte_matrices weights_of(const lnr_cpu *cpu, const lnr_node *node, const lnr_view *codes,
                                    const lnr_view *zeros) {
    lnr_byte_matrices weights = {.zeros = zeros,
                                 .has_zeros = has_zero_points(node),
                                 .pairs_steps =
                                     cpu->narrow->likes_mild && lnr_has_constant_codes(node)};
    if (is_conv(node)) {
        weights.codes = lnr_conv_matrices(codes, lnr_node_int(node, "group"));
        weights.run = lnr_patches_run(node, codes);
        weights.zeros_step = weights.codes.columns;
    } else {
        weights.codes = lnr_matmul_matrices(node, codes);
        weights.run = weights.codes.depth;
    }
    return weights;
}

static lnr_status *prepare(lnr_preparation *preparation) {
    const lnr_node *node = preparation->node;
    const lnr_value *codes = lnr_node_input(node, 1),
                    *zeros = lnr_node_input(node, LNR_W_ZERO_INPUT);
    if (!lnr_has_constant_codes(node) || lnr_type_count(&codes->type) == 0) {
        return NULL;
    }
    lnr_byte_matrices weights =
        weights_of(lnr_cpu_of(preparation->backend), node, &codes->constant->view,
                   zeros ? &zeros->constant->view : NULL);
    return lnr_pack_byte_weights(preparation, &weights);
}

// Planning ----------------------------------------------------------------------------------------

static lnr_status *plan_conv(lnr_call *call, plan *p, bool must_copy) {
    LNR_TRY(lnr_patches_plan(call, must_copy, &p->patches));
    lnr_patches_describe(call, &p->patches, &p->product);
    int64_t groups = p->weights.codes.starts.shape[0];
    p->a_starts = (lnr_view){.rank = 1, .shape = {groups}, .strides = {p->weights.codes.depth}};
    p->b_numbers = (lnr_view){.rank = 1, .shape = {groups}, .strides = {1}};
    p->y_step = p->channel_step = p->product.columns;
    call->algorithm = p->weights.codes.taps == 1 ? "int8 conv 1x1" : "int8 conv direct";
    return NULL;
}

static void plan_matmul(lnr_call *call, plan *p, bool must_copy) {
    lnr_view *a = &p->patches.padded;
    *a = *call->inputs[0];
    lnr_view_make_dense(a);
    must_copy |= !lnr_view_is_dense(call->inputs[0]);
    p->patches.staged_at = must_copy ? lnr_call_reserve_bytes(call, lnr_view_bytes(a) + 4) : -1;
    p->product.run = p->weights.run;
    p->a_starts = lnr_matmul_batch(a, &p->weights.codes, call->outputs[0], &p->product.rows);
    p->b_numbers = p->weights.codes.starts;
    lnr_view_make_dense(&p->b_numbers);
    p->b_numbers = lnr_view_broadcast(&p->b_numbers, &p->a_starts);
    p->y_step = lnr_view_count(&p->product.rows) * p->product.columns;
    p->channel_step = 0;
    call->algorithm = "int8 gemm";
}

static lnr_status *resize(lnr_call *call) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    plan *p = call->plan;
    p->weights = weights_of(cpu, call->node, call->inputs[1], call->inputs[LNR_W_ZERO_INPUT]);
    if (p->weights.run == 0) {
        call->declined = true;
        return NULL;
    }
    p->panels = lnr_byte_panels_of(cpu->ukernels, &p->weights);
    p->epilogue = lnr_byte_epilogue_of(call);
    p->product = (lnr_product){.columns = p->weights.codes.columns};
    // A run is read in fours, and as unsigned codes.
    bool must_copy = p->weights.run % 4 != 0 || call->inputs[0]->dtype == LNR_INT8;
    if (is_conv(call->node)) {
        LNR_TRY(plan_conv(call, p, must_copy));
    } else {
        plan_matmul(call, p, must_copy);
    }
    p->segments = p->panels.depth / lnr_round_up(p->weights.run, 4);
    p->offsets_at = lnr_call_reserve_bytes(call, p->segments * (int64_t)sizeof(int64_t));
    p->packed_at = call->prepared ? 0 : lnr_call_reserve_bytes(call, p->panels.size);
    int64_t batch = lnr_view_count(&p->a_starts);
    lnr_call_spread(call, ((double)batch * lnr_product_cycles(cpu, &p->product) +
                           (double)lnr_view_count(call->outputs[0])) /
                              4);
    lnr_product_split(cpu, &p->product, batch, call->threads);
    return NULL;
}

// Running -----------------------------------------------------------------------------------------

typedef struct job {
    const lnr_call *call;
    const uint8_t *a;
    const int8_t *packed;
    const int64_t *offsets;
} job;

static void read_rows(const job *j, const void *const *rows, int64_t count, lnr_byte_strip *strip) {
    const plan *p = j->call->plan;
    strip->rows = lnr_min(count, LNR_BYTE_ROWS);
    strip->a = rows;
    strip->offsets = j->offsets;
    strip->segments = p->segments;
    strip->run = lnr_round_up(p->weights.run, 4);
}

// As products with the panel of ones.
static void sum_rows(const job *j, const void *const *rows, int64_t count, int32_t *room,
                     int32_t *sums) {
    static const int32_t zeros[LNR_WIDEST_PANEL];
    const lnr_ukernels *ukernels = lnr_ukernels_of(j->call);
    lnr_byte_strip strip = {.columns = 1,
                            .b = j->packed,
                            .b_width = ukernels->lanes,
                            .mild_steps = 1,
                            .start = zeros,
                            .sums = room};
    for (int64_t first = 0; first < count; first += strip.rows) {
        read_rows(j, rows + first, count - first, &strip);
        lnr_narrow_of(j->call)->byte_gemm(&strip);
        for (int64_t row = 0; row < strip.rows; row++) {
            sums[first + row] = room[row * ukernels->panel_width];
        }
    }
}

static void run_task(const void *context, int64_t index, int worker) {
    (void)worker;
    const job *j = context;
    const plan *p = j->call->plan;
    const int64_t tasks = lnr_product_tasks(&p->product), item = index / tasks;
    const lnr_product_block block =
        lnr_product_block_at(lnr_cpu_of(j->call->backend), &p->product, index % tasks);
    const int64_t rows = block.rows.end - block.rows.begin, stride = p->epilogue.rescaling.stride;
    const int64_t origin = item * p->y_step + block.rows.begin * stride;
    const int64_t first_panel =
        lnr_view_offset(&p->b_numbers, p->b_numbers.rank, item) * p->panels.count;

    const void *pointers[LNR_MOST_BLOCK_ROWS];
    int32_t row_sums[LNR_MOST_BLOCK_ROWS];
    int64_t spare_offsets[LNR_MOST_SPARES];
    lnr_byte_columns columns;
    lnr_product_find_rows(&p->product, j->a + lnr_view_offset(&p->a_starts, p->a_starts.rank, item),
                          1, block.rows, pointers);
    if (p->weights.has_zeros) {
        sum_rows(j, pointers, rows, columns.sums, row_sums);
    }
    // Each strip fetches its share of the next panel.
    const int64_t share = p->panels.panel_size / lnr_ceil_div(rows, LNR_BYTE_ROWS);
    for (int64_t column = block.columns.begin; column < block.columns.end;
         column += p->panels.width) {
        lnr_byte_panel panel =
            lnr_byte_panel_at(&p->panels, j->packed, first_panel + column / p->panels.width);
        lnr_byte_columns_begin(&columns, j->call, panel, item * p->channel_step + column,
                               lnr_min(p->panels.width, block.columns.end - column));
        lnr_byte_strip *strip = &columns.strip;
        for (int64_t i = 0, run = lnr_round_up(p->weights.run, 4); i < strip->spares; i++) {
            spare_offsets[i] = j->offsets[panel.spare_rows[i] / run] + panel.spare_rows[i] % run;
        }
        strip->spare_offsets = spare_offsets;
        strip->upcoming = (uintptr_t)panel.totals + (uintptr_t)p->panels.panel_size;
        strip->upcoming_bytes = share;
        for (int64_t row = 0; row < rows; row += strip->rows, strip->upcoming += (uintptr_t)share) {
            read_rows(j, pointers + row, rows - row, strip);
            strip->row_sums = p->weights.has_zeros ? row_sums + row : NULL;
            lnr_narrow_of(j->call)->byte_gemm(strip);
            lnr_byte_columns_finish(&columns, j->call, &p->epilogue,
                                    origin + row * stride + column);
        }
    }
    lnr_byte_activate(j->call, &p->epilogue, origin + block.columns.begin, rows,
                      block.columns.end - block.columns.begin);
}

static uint8_t *stage_matrix(const lnr_call *call, const lnr_patches *patches) {
    if (patches->staged_at < 0) {
        return call->inputs[0]->data;
    }
    lnr_view staged = patches->padded;
    staged.data = lnr_call_scratch(call, patches->staged_at);
    lnr_cpu_copy(call, &staged, call->inputs[0]);
    return staged.data;
}

// A copy takes whole cache lines of the scratch.
static void flip_signs(uint8_t *codes, int64_t count) {
    enum { LINE = 64 };
    for (; count > 0; count -= LINE, codes += LINE) {
        for (int i = 0; i < LINE; i++) {
            codes[i] ^= 128;
        }
    }
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    const lnr_coding coding = lnr_byte_input_coding(call);
    uint8_t *a = is_conv(call->node) ? lnr_patches_stage(call, &p->patches,
                                                         (uint8_t)(coding.zero_point ^ coding.flip))
                                     : stage_matrix(call, &p->patches);
    if (coding.flip) {
        flip_signs(a, lnr_view_count(&p->patches.padded));
    }
    int64_t *offsets = lnr_call_scratch(call, p->offsets_at);
    for (int64_t tap = 0; tap < p->segments; tap++) {
        offsets[tap] = lnr_product_tap_offset(&p->product, tap);
    }
    job j = {call, a, call->prepared, offsets};
    if (!call->prepared) {
        lnr_byte_matrices current = p->weights;
        current.codes.starts.data = call->inputs[1]->data;
        j.packed = lnr_call_scratch(call, p->packed_at);
        lnr_pack_bytes(lnr_ukernels_of(call), call->threads, &current,
                       lnr_call_scratch(call, p->packed_at));
    }
    lnr_parallel_for(call->threads, lnr_view_count(&p->a_starts) * lnr_product_tasks(&p->product),
                     run_task, &j);
    return NULL;
}

#define LAYER(op_name)                                                                             \
    op_name, LNR_NUMBERS, run, .prepare = prepare, .resize = resize, .plan_size = sizeof(plan),    \
        .strides = {LNR_ANY_STRIDES}

const lnr_kernel lnr_cpu_byte_product_kernels[] = {
    {LAYER("lanner.IntegerMatMul")},
    {LAYER("lanner.IntegerConv"), .accepts = lnr_conv_has_known_weights},
    {0},
};
