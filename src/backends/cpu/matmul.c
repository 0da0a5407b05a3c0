// MatMul. Constant weights are packed once. A B that changes, as in attention, is packed on every
// run, unless A has so few rows that reading B where it lies is quicker.

#include "backends/cpu/matmul.h"

#include "backends/cpu/move.h"
#include "backends/cpu/product.h"
#include "backends/cpu/quantize.h"

enum { FEW_ROWS = 4 };

typedef enum method { PACKED, IN_PLACE, DOTS } method;

typedef struct plan {
    method method;
    lnr_product product;
    lnr_matrices b;
    lnr_view a_starts, b_starts; // Of the matrices that each product of the batch reads.
    int64_t packed_at;           // In the scratch.
    int64_t dense_a_at;          // In the scratch, or -1 if A's rows are dense as they are.
} plan;

// The axes in front of the last `inner`.
static lnr_view leading_axes(const lnr_view *view, int inner) {
    lnr_view leading = *view;
    leading.rank -= inner;
    return leading;
}

// A vector B is one column.
lnr_matrices lnr_matmul_matrices(const lnr_node *node, const lnr_view *b) {
    if (b->rank == 1) {
        return (lnr_matrices){leading_axes(b, 1), b->shape[0], 1, 1, b->strides[0], 1};
    }
    bool swapped = lnr_node_int(node, "transB");
    int depth_axis = b->rank - (swapped ? 1 : 2), column_axis = b->rank - (swapped ? 2 : 1);
    return (lnr_matrices){leading_axes(b, 2),     b->shape[depth_axis],   b->shape[column_axis], 1,
                          b->strides[depth_axis], b->strides[column_axis]};
}

// A decoder's last layer is often its table of embeddings too, which packing would keep twice.
static bool reads_table_in_place(const lnr_node *node) {
    const lnr_value *b = lnr_node_input(node, 1);
    return lnr_weight_kind_of(b->type.dtype) && b->type.rank == 2 && b->use_count > 1 &&
           lnr_node_int(node, "transB");
}

static lnr_status *prepare(lnr_preparation *preparation) {
    const lnr_tensor *weights = lnr_node_input(preparation->node, 1)->constant;
    if (!weights || lnr_view_count(&weights->view) == 0 ||
        reads_table_in_place(preparation->node)) {
        return NULL;
    }
    lnr_matrices b = lnr_matmul_matrices(preparation->node, &weights->view);
    return lnr_pack_weights(preparation, &b);
}

// Sets how each product reads B, and where B's matrices start when read so.
static void plan_b(lnr_call *call, plan *p, int64_t rows) {
    const lnr_ukernels *ukernels = lnr_ukernels_of(call);
    const lnr_matrices *b = &p->b;
    bool as_it_lies = !call->prepared && rows <= FEW_ROWS;
    p->b_starts = b->starts;
    if (!call->prepared && reads_table_in_place(call->node)) {
        p->method = IN_PLACE;
        p->product.b_stride = ukernels->panel_width;
        p->product.panel_stride = ukernels->panel_width * b->column_stride / 2;
        p->product.packing = (lnr_packing){lnr_weight_kind_of(b->starts.dtype), .block_size = 1,
                                           .block_bytes = 2, .column_stride = b->column_stride};
    } else if (as_it_lies && b->column_stride == 1 && b->columns % ukernels->lanes == 0) {
        p->method = IN_PLACE;
        p->product.b_stride = b->depth_stride;
        p->product.panel_stride = ukernels->panel_width;
    } else if (as_it_lies && b->depth_stride == 1) {
        p->method = DOTS;
    } else {
        lnr_panels panels = lnr_panels_of(ukernels, b);
        p->method = PACKED;
        p->product.b_stride = panels.width;
        p->product.panel_stride = panels.panel_size;
        p->product.packing = panels.packing;
        p->packed_at = call->prepared ? 0 : lnr_call_reserve(call, panels.size);
        lnr_view_make_dense(&p->b_starts);
    }
}

// With one B for all, A's leading axes are just more rows.
lnr_view lnr_matmul_batch(const lnr_view *a, const lnr_matrices *b, const lnr_view *output,
                          lnr_view *rows) {
    *rows = leading_axes(a, 1);
    if (lnr_view_count(&b->starts) == 1) {
        return (lnr_view){0};
    }
    int inner = (int)lnr_min(a->rank, 2);
    lnr_view batch = leading_axes(output, inner), own = leading_axes(a, inner);
    if (a->rank > 1) {
        *rows =
            (lnr_view){.rank = 1, .shape = {a->shape[own.rank]}, .strides = {a->strides[own.rank]}};
    }
    return lnr_view_broadcast(&own, &batch);
}

static lnr_status *resize(lnr_call *call) {
    const lnr_cpu *cpu = lnr_cpu_of(call->backend);
    plan *p = call->plan;
    p->b = lnr_matmul_matrices(call->node, call->inputs[1]);
    if (p->b.depth == 0) {
        call->declined = true;
        return NULL;
    }
    lnr_view a = *call->inputs[0];
    p->dense_a_at = -1;
    if (p->b.depth > 1 && a.strides[a.rank - 1] != 1) {
        lnr_view_make_dense(&a);
        p->dense_a_at = lnr_call_reserve(call, lnr_view_count(&a));
    }
    p->product = (lnr_product){.columns = p->b.columns,
                               .run = p->b.depth,
                               .c_stride = p->b.columns,
                               .epilogue = lnr_epilogue_of(call->node)};
    p->a_starts = lnr_matmul_batch(&a, &p->b, call->outputs[0], &p->product.rows);
    int64_t rows = lnr_view_count(&p->product.rows), batch = lnr_view_count(&p->a_starts);
    plan_b(call, p, rows);
    p->b_starts = lnr_view_broadcast(&p->b_starts, &p->a_starts);

    lnr_call_spread(call, (double)batch * lnr_product_cycles(cpu, &p->product));
    lnr_product_split(cpu, &p->product, batch, call->threads);
    call->algorithm = p->method == DOTS ? "dots" : rows == 1 ? "gemv" : "gemm";
    return NULL;
}

typedef struct job {
    const lnr_cpu *cpu;
    const plan *plan;
    lnr_operands first;
    int64_t b_scale; // The floats in one step of `b_starts`.
} job;

static lnr_operands operands_of(const job *j, int64_t item) {
    const plan *p = j->plan;
    int64_t offset = item * lnr_view_count(&p->product.rows) * p->product.columns;
    return (lnr_operands){
        j->first.a + lnr_view_offset(&p->a_starts, p->a_starts.rank, item),
        j->first.b + lnr_view_offset(&p->b_starts, p->b_starts.rank, item) * j->b_scale,
        j->first.c + offset, j->first.bias, lnr_floats_at(j->first.residual, offset)};
}

static void run_task(const void *context, int64_t index, int worker) {
    (void)worker;
    const job *j = context;
    int64_t tasks = lnr_product_tasks(&j->plan->product);
    lnr_operands operands = operands_of(j, index / tasks);
    lnr_product_run(j->cpu, &j->plan->product, &operands, index % tasks);
}

// The range runs over the columns of all products of the batch.
static void run_dots(const void *context, int64_t begin, int64_t end) {
    const job *j = context;
    const lnr_product *product = &j->plan->product;
    int64_t b_stride = j->plan->b.column_stride, rows = lnr_view_count(&product->rows);
    for (int64_t count; begin < end; begin += count) {
        lnr_operands at = operands_of(j, begin / product->columns);
        int64_t column = begin % product->columns;
        count = lnr_min(end - begin, product->columns - column);
        for (int64_t row = 0; row < rows; row++) {
            int64_t offset = row * product->columns + column;
            lnr_finish finish =
                lnr_epilogue_finish(&product->epilogue, lnr_floats_at(at.bias, column),
                                    lnr_floats_at(at.residual, offset));
            const float *a = at.a + lnr_view_offset(&product->rows, product->rows.rank, row);
            j->cpu->ukernels->dots(&(lnr_row_product){count, product->run, a,
                                                      at.b + column * b_stride, b_stride, 0,
                                                      at.c + offset, &finish});
        }
        lnr_epilogue_activate(j->cpu->ukernels, &product->epilogue, at.c + column, rows, count,
                              product->columns);
    }
}

static lnr_status *run(const lnr_call *call) {
    const plan *p = call->plan;
    job j = {lnr_cpu_of(call->backend),
             p,
             {lnr_call_floats(call, 0), lnr_call_floats(call, 1), call->outputs[0]->data,
              lnr_call_floats(call, LNR_BIAS_INPUT), lnr_call_floats(call, LNR_RESIDUAL_INPUT)},
             1};
    if (p->dense_a_at >= 0) {
        lnr_view dense = *call->inputs[0];
        lnr_view_make_dense(&dense);
        j.first.a = dense.data = (float *)call->scratch + p->dense_a_at;
        lnr_cpu_copy(call, &dense, call->inputs[0]);
    }
    if (p->method == PACKED) {
        j.first.b = lnr_packed_weights(call, &p->b, p->packed_at);
        j.b_scale = lnr_panels_of(j.cpu->ukernels, &p->b).matrix_size;
    }
    int64_t batch = lnr_view_count(&p->a_starts);
    if (p->method == DOTS) {
        lnr_parallel_ranges(call->threads, batch * p->product.columns, run_dots, &j);
    } else {
        lnr_parallel_for(call->threads, batch * lnr_product_tasks(&p->product), run_task, &j);
    }
    return NULL;
}

#define PRODUCT(op_name)                                                                           \
    {                                                                                              \
        op_name, LNR_FLOAT32_ONLY, run, .prepare = prepare, .flushes = true, .resize = resize,     \
            .plan_size = sizeof(plan), .strides = {LNR_ANY_STRIDES, LNR_ANY_STRIDES}               \
    }

const lnr_kernel lnr_cpu_matmul_kernels[] = {PRODUCT("lanner.MatMul"), PRODUCT("MatMul"), {0}};
