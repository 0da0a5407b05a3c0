// What the plug-in's files share. Each kernel's `resize` only describes its node as a few steps,
// which are oneDNN primitives and the places of their arguments. plan.c runs any such plan.

#ifndef ONEDNN_H
#define ONEDNN_H

#include <oneapi/dnnl/dnnl.h>

#include "common.h"

extern const lnr_device_kernel activation_kernels[], binary_kernels[], conv_kernels[],
    copy_kernels[], matmul_kernels[], normalize_kernels[], pool_kernels[];

// Errors ------------------------------------------------------------------------------------------

// Calls oneDNN, and gives its result as a status.
#define CALL(function, ...) check(function(__VA_ARGS__), #function)
lnr_status *check(dnnl_status_t result, const char *function);

// Operands ----------------------------------------------------------------------------------------

typedef dnnl_memory_desc_t layout;

// Row-major floats. A size of 0 becomes 1, since oneDNN would otherwise write nothing at all.
layout dense(int rank, const int64_t *sizes);
#define DENSE(...) dense_of(SHAPE(__VA_ARGS__))

static inline layout dense_of(shape whole) {
    return dense(whole.rank, whole.sizes);
}

// An operand, with axes of size 1 in front until it has `rank` of them.
layout broadcast(const lnr_operand *operand, int rank);

// The same memory, with its axes counted in another order.
layout move_last_axis(layout from, int to);

// oneDNN counts the channels second, wherever they lie.
static inline layout channels_last(int rank, const int64_t *sizes) {
    return move_last_axis(dense(rank, sizes), 1);
}

// A convolution's or a pool's spatial axes. oneDNN counts a dilation from 0.
typedef struct window {
    dnnl_dims_t kernel, strides, dilations, pads_begin, pads_end;
} window;

void set_window_axis(window *whole, int index, lnr_window_axis axis);
window window_of(const lnr_task *task);

// Refuses a node unless it has float32 operands and a single output.
const char *refuse_types(const lnr_task *task);

// Plans -------------------------------------------------------------------------------------------

typedef struct argument {
    int role; // DNNL_ARG_SRC and the like.
    place place;
} argument;

// One of oneDNN's functions of one element.
typedef struct map {
    dnnl_alg_kind_t algorithm; // 0 for none.
    float alpha, beta;
} map;

// What a primitive does to its result before storing it, in this order.
typedef struct epilogue {
    const float *scale;
    bool adds_output; // What was there before.
    map activation;
} epilogue;

enum { MAX_ARGUMENTS = 7, MAX_STEPS = 8 };

typedef struct step {
    dnnl_primitive_t primitive;
    int count;
    dnnl_exec_arg_t arguments[MAX_ARGUMENTS];
    place places[MAX_ARGUMENTS];
} step;

typedef struct plan {
    int count;
    step steps[MAX_STEPS];

    // An empty input stands in scratch, as one element along each empty axis, with this value.
    bool has_empty_input;
    float filler;

    // The output is held between these at the end. oneDNN's own clip would turn NaN into `low`.
    bool clips;
    float low, high;
} plan;

// The members that most kernels have in common.
#define PLANNED .forget = forget_plan, .plan_size = sizeof(plan)
lnr_status *run_plan(const lnr_task *task);
void forget_plan(void *made);

place reserve_scratch(lnr_task *task, const layout *contents);

// `operation` is one of oneDNN's descriptors, and `after` may be NULL. An absent input is left out.
#define ADD_STEP(task, operation, after, ...)                                                      \
    add_step(task, operation, after, (argument[]){__VA_ARGS__, {0}})
lnr_status *add_step(lnr_task *task, const void *operation, const epilogue *after,
                     const argument *arguments);

void clip_at_the_end(const lnr_task *task, float low, float high);

// Steps that several kernels need.
lnr_status *add_binary(lnr_task *task, dnnl_alg_kind_t algorithm, place to, place a,
                       layout a_layout, place b, layout b_layout); // B broadcasts to A.
lnr_status *add_residual(lnr_task *task, int input);
lnr_status *add_reorder(lnr_task *task, place to, const layout *to_layout, place from,
                        const layout *from_layout);
lnr_status *add_map(lnr_task *task, const layout *both, place to, place from, map applied);
lnr_status *add_mean(lnr_task *task, place to, const layout *to_layout, place from,
                     const layout *from_layout);

// The layout in which an operation, given `dnnl_format_tag_any`, would like its weights.
lnr_status *ask_for_weights(const lnr_task *task, const void *operation, const epilogue *after,
                            layout *weights);

lnr_status *reorder_now(const lnr_task *task, void *to, const layout *to_layout, const void *from,
                        const layout *from_layout);

// The activations of Lanner's fused operators -----------------------------------------------------

// `refuse_types`, and also an activation that came after this plug-in was written.
const char *refuse_fused(const lnr_task *task);

// The part of the node's activation that oneDNN does. Any clipping is noted in the plan.
map plan_activation(const lnr_task *task);

#endif
