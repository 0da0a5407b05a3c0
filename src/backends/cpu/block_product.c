// Products with weights in blocks of 4- or 8-bit codes, which stay codes in memory. They are
// widened on their way to the sums, unless the node allows A to be rounded to codes too.

#include "backends/cpu/product.h"
#include "ops/blocks.h"

// Fewer bytes than this are packed sooner than a sleeping thread wakes.
enum { WORTH_THREADS = 1 << 16, BYTES_AT_ONCE = 1 << 21 };

typedef struct weights {
    lnr_packing packing;
    int64_t blocks, panel_size; // Of a panel. The second is in floats.
    float *panels;
    bool rounds_a;
    lnr_epilogue epilogue;
} weights;

static bool accepts(const lnr_node *node) {
    const lnr_value *codes = lnr_node_input(node, 1),
                    *zeros = lnr_node_input(node, LNR_BLOCK_ZEROS_INPUT);
    return codes->constant && lnr_type_count(&codes->type) > 0 &&
           lnr_node_input(node, LNR_BLOCK_SCALES_INPUT)->constant && (!zeros || zeros->constant) &&
           !lnr_node_input(node, LNR_BLOCK_INDICES_INPUT) && lnr_node_int(node, "bits") >= 4;
}

// Packing -----------------------------------------------------------------------------------------

typedef struct packer {
    const lnr_ukernels *ukernels;
    const weights *made;
    lnr_blocking blocking;
    const uint8_t *codes;
    const lnr_loose_float *scales;
    const lnr_view *zeros;
    int64_t first_panel;
} packer;

// The file's blocks may be longer than the packed ones, which then repeat their scales.
static void pack_block(const packer *p, int64_t first, int64_t columns, int64_t index,
                       float *block) {
    const lnr_packing *packing = &p->made->packing;
    const int64_t width = p->ukernels->panel_width,
                  own = index * packing->block_size / p->blocking.block_size;
    for (int64_t i = 0; i < columns; i++) {
        block[i] = p->scales[(first + i) * p->blocking.blocks + own];
        if (packing->zeros == LNR_BYTE_ZEROS) {
            ((uint8_t *)(block + width))[i] =
                (uint8_t)lnr_blocking_zero(&p->blocking, p->zeros, first + i, own);
        } else if (packing->zeros == LNR_FLOAT_ZEROS) {
            block[width + i] = lnr_blocking_zero(&p->blocking, p->zeros, first + i, own);
        }
    }
    const int64_t words = packing->block_size * p->blocking.bits / 32;
    const int64_t stride = lnr_blocking_column_bytes(&p->blocking) / 4;
    p->ukernels->transpose((const lnr_loose_float *)p->codes + first * stride + index * words,
                           stride, block + packing->block_bytes / 4 - words * width, width, columns,
                           words);
}

static void pack_panels(const void *job, int64_t begin, int64_t end) {
    const packer *p = job;
    const weights *w = p->made;
    const int64_t width = p->ukernels->panel_width;
    for (int64_t panel = p->first_panel + begin; panel < p->first_panel + end; panel++) {
        for (int64_t block = 0; block < w->blocks; block++) {
            pack_block(p, panel * width, lnr_min(width, p->blocking.columns - panel * width), block,
                       w->panels + panel * w->panel_size + block * w->packing.block_bytes / 4);
        }
    }
}

static lnr_packing packing_for(const lnr_blocking *blocking, const lnr_view *zeros, int64_t width) {
    lnr_packing packing = {blocking->bits == 4 ? LNR_NIBBLES : LNR_BYTES,
                           !zeros                      ? LNR_MIDDLE_ZERO
                           : zeros->dtype == LNR_UINT8 ? LNR_BYTE_ZEROS
                                                       : LNR_FLOAT_ZEROS,
                           lnr_min(blocking->block_size, LNR_DEEPEST_BLOCK)};
    int64_t zero_size = !zeros ? 0 : zeros->dtype == LNR_UINT8 ? 1 : sizeof(float);
    packing.block_bytes =
        width * ((int64_t)sizeof(float) + zero_size + packing.block_size * blocking->bits / 8);
    return packing;
}

static lnr_status *prepare(lnr_preparation *preparation) {
    const lnr_node *node = preparation->node;
    const lnr_value *zeros = lnr_node_input(node, LNR_BLOCK_ZEROS_INPUT);
    weights *w = LNR_ARENA_NEW(preparation->arena, weights, 1);
    if (!w) {
        return lnr_out_of_memory();
    }
    packer p = {lnr_cpu_of(preparation->backend)->ukernels,
                w,
                lnr_blocking_of(node),
                lnr_node_input(node, 1)->constant->view.data,
                lnr_node_input(node, LNR_BLOCK_SCALES_INPUT)->constant->view.data,
                zeros ? &zeros->constant->view : NULL};
    const int64_t panels = lnr_ceil_div(p.blocking.columns, p.ukernels->panel_width);
    w->packing = packing_for(&p.blocking, p.zeros, p.ukernels->panel_width);
    w->blocks = lnr_ceil_div(p.blocking.depth, w->packing.block_size);
    w->panel_size = w->blocks * w->packing.block_bytes / 4;
    w->panels = LNR_ARENA_NEW(preparation->arena, float, (size_t)(panels * w->panel_size));
    w->rounds_a = lnr_node_int(node, "accuracy_level") == LNR_INT8_ACCURACY;
    w->epilogue = lnr_epilogue_of(node);
    if (!w->panels) {
        return lnr_out_of_memory();
    }
    // A decoder's largest matrix comes last, when its pages in the file would add to the peak.
    const int64_t each = lnr_max(BYTES_AT_ONCE / (4 * w->panel_size), preparation->threads);
    for (; p.first_panel < panels; p.first_panel += each) {
        lnr_parallel_ranges(4 * panels * w->panel_size < WORTH_THREADS ? 1 : preparation->threads,
                            lnr_min(each, panels - p.first_panel), pack_panels, &p);
        if (panels > each) {
            lnr_graph_evict_files(node->graph);
        }
    }
    preparation->prepared = w;
    preparation->absorbed = 1U << 1 | 1U << LNR_BLOCK_SCALES_INPUT | 1U << LNR_BLOCK_ZEROS_INPUT;
    return NULL;
}

// Running -----------------------------------------------------------------------------------------

// The bytes in a row of A, once it is rounded.
static int64_t row_size(const weights *w) {
    return w->blocks * ((int64_t)sizeof(lnr_block_head) + w->packing.block_size);
}

static lnr_status *resize(lnr_call *call) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    const weights *w = call->prepared;
    const lnr_view *a = call->inputs[0];
    const int64_t depth = a->shape[a->rank - 1], rows = lnr_view_span(a, 0, a->rank - 1);
    const int64_t columns = call->outputs[0]->shape[a->rank - 1];
    lnr_product *product = call->plan;
    *product = (lnr_product){.rows = {.rank = 1, .shape = {rows}, .strides = {depth}},
                             .columns = columns,
                             .run = depth,
                             .b_stride = cpu->ukernels->panel_width,
                             .panel_stride = w->panel_size,
                             .c_stride = columns,
                             .packing = w->packing,
                             .epilogue = w->epilogue};
    lnr_call_spread(call, lnr_product_cycles(cpu, product) / 3);
    lnr_product_split(cpu, product, 1, call->threads);
    lnr_call_reserve_bytes(call, w->rounds_a ? rows * row_size(w) : 0);
    static const char *const names[2][2] = {{"int8 weights", "int8 weights, int8 sums"},
                                            {"int4 weights", "int4 weights, int8 sums"}};
    call->algorithm = names[w->packing.kind == LNR_NIBBLES][w->rounds_a];
    return NULL;
}

static void multiply_floats(const void *job, int64_t index, int worker) {
    (void)worker;
    const lnr_call *call = job;
    lnr_operands operands = {lnr_call_floats(call, 0), ((const weights *)call->prepared)->panels,
                             call->outputs[0]->data, lnr_call_floats(call, LNR_BIAS_INPUT),
                             lnr_call_floats(call, LNR_RESIDUAL_INPUT)};
    lnr_product_run(lnr_cpu_of(call->backend), call->plan, &operands, index);
}

static void round_rows(const void *job, int64_t begin, int64_t end) {
    const lnr_call *call = job;
    const weights *w = call->prepared;
    const int64_t depth = ((const lnr_product *)call->plan)->run;
    for (int64_t row = begin; row < end; row++) {
        lnr_narrow_of(call)->quantize_blocks(&w->packing, lnr_call_floats(call, 0) + row * depth,
                                             depth, (int8_t *)call->scratch + row * row_size(w));
    }
}

static void multiply_codes(const void *job, int64_t index, int worker) {
    (void)worker;
    const lnr_call *call = job;
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    const weights *w = call->prepared;
    const lnr_product *product = call->plan;
    const lnr_product_block block = lnr_product_block_at(cpu, product, index);
    const int64_t width = cpu->ukernels->panel_width, origin = block.rows.begin * product->c_stride;
    float *y = call->outputs[0]->data;
    lnr_block_strip strip = {.rows = block.rows.end - block.rows.begin,
                             .blocks = w->blocks,
                             .a = (const int8_t *)call->scratch + block.rows.begin * row_size(w),
                             .c_stride = product->c_stride};
    for (int64_t column = block.columns.begin; column < block.columns.end; column += width) {
        lnr_finish finish = lnr_epilogue_finish(
            &w->epilogue, lnr_floats_at(lnr_call_floats(call, LNR_BIAS_INPUT), column),
            lnr_floats_at(lnr_call_floats(call, LNR_RESIDUAL_INPUT), origin + column));
        strip.columns = lnr_min(width, block.columns.end - column);
        strip.b = w->panels + column / width * w->panel_size;
        strip.c = y + origin + column;
        strip.finish = &finish;
        cpu->narrow->block_gemm(&w->packing, &strip);
    }
    lnr_epilogue_activate(cpu->ukernels, &w->epilogue, y + origin + block.columns.begin, strip.rows,
                          block.columns.end - block.columns.begin, product->c_stride);
}

static lnr_status *run(const lnr_call *call) {
    enum { ROWS_PER_THREAD = 8 };
    const lnr_product *product = call->plan;
    const bool rounds_a = ((const weights *)call->prepared)->rounds_a;
    if (rounds_a) {
        int64_t rows = lnr_view_count(&product->rows);
        lnr_parallel_ranges((int)lnr_clamp(rows / ROWS_PER_THREAD, 1, call->threads), rows,
                            round_rows, call);
    }
    lnr_parallel_for(call->threads, lnr_product_tasks(product),
                     rounds_a ? multiply_codes : multiply_floats, call);
    return NULL;
}

const lnr_kernel lnr_cpu_block_product_kernels[] = {
    {"lanner.BlockMatMul", LNR_FLOAT32_ONLY, run, .accepts = accepts, .prepare = prepare,
     .resize = resize, .flushes = true, .plan_size = sizeof(lnr_product)},
    {0},
};
