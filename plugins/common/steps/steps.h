// How kernels write their plans. Each function adds steps, and gives the tensor that they leave.
// If memory runs out, `finish` says so.

#ifndef PLUGINS_STEPS_H
#define PLUGINS_STEPS_H

#include "library.h"

extern const lnr_device_kernel elementwise_kernels[], layer_kernels[], move_kernels[],
    normalize_kernels[], resize_kernels[];

// Claiming ----------------------------------------------------------------------------------------

typedef uint64_t primitives;

#define NEEDS(what) ((primitives)1 << (what))

// A kernel's `detail`.
typedef struct recipe {
    primitive main;
    primitives others;
} recipe;

static inline primitive main_primitive(const lnr_task *task) {
    return ((const recipe *)task->kernel->detail)->main;
}

// Refuses unless the ranks suit, and the library has the recipe's primitives and `more` for a type.
const char *refuse_lacks(const lnr_task *task, lnr_dtype dtype, primitives more);

// The same for the type of the first input, whatever the others are.
const char *refuse_first(const lnr_task *task);

// The same for a node whose inputs are all of one type, and with its activation if it has one.
const char *refuse_all(const lnr_task *task);

// Plans -------------------------------------------------------------------------------------------

typedef struct plan {
    step *steps;
    int count, capacity;
    bool is_exhausted;
    place workspace; // Which the steps use in turn.
} plan;

lnr_status *run_plan(const lnr_task *task);
void forget_plan(void *made);

#define KERNEL(name, refuser, resizer, ...)                                                        \
    name, refuser, .resize = (resizer), .run = run_plan, .forget = forget_plan,                    \
        .plan_size = sizeof(plan), .detail = &(const recipe) {                                     \
        __VA_ARGS__                                                                                \
    }

int64_t element_size(lnr_dtype dtype);

// A dense tensor that is NOWHERE yet.
tensor dense(lnr_dtype dtype, shape dims);

// The same dense elements in another shape.
tensor reshape(tensor x, shape dims);

tensor input(const lnr_task *task, int index);
tensor output(const lnr_task *task);
tensor in_scratch(lnr_task *task, tensor x);

// A result that is NOWHERE gets room in scratch.
tensor add_step(lnr_task *task, step call);

// Makes `y` the output, and has the library plan every step.
lnr_status *finish(lnr_task *task, tensor y);

// Steps that several kernels need -----------------------------------------------------------------

tensor add_map(lnr_task *task, primitive what, tensor x, float alpha, float beta);
tensor add_binary(lnr_task *task, primitive what, tensor a, tensor b);
tensor add_fill(lnr_task *task, tensor y, float value);
tensor add_transpose(lnr_task *task, tensor x, const int *axes);

// Each of these adds nothing if there is nothing to do.
tensor add_cast(lnr_task *task, tensor x, lnr_dtype dtype);
tensor add_expand(lnr_task *task, tensor x, shape dims);

// By its name among those of Lanner's fused operators.
tensor add_activation(lnr_task *task, tensor x, const char *name, float alpha, float beta);

// What that needs, or every bit for a name that it does not know.
primitives activation_needs(const char *name);

#endif
