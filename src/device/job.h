// Jobs: the engine's side of a plug-in's tasks.
//
// A node whose operator has a `view` is shown to a plug-in as lanner.Copy, with one input and one
// output, and takes a job for each of its outputs.

#ifndef LNR_DEVICE_JOB_H
#define LNR_DEVICE_JOB_H

#include "device/target.h"
#include "ops/op.h"

#define LNR_MOST_ALGORITHMS 24

typedef struct lnr_job {
    lnr_task task; // The first member, so that a task leads back to its job.
    lnr_target *target;
    lnr_operand *operands; // The inputs, and then the outputs. An absent one has no type.
    bool has_plan;

    const char *wish; // The algorithm that the kernel is to use if it offers it, or NULL.
    bool is_granted;  // The kernel did offer that.
    const char *offers[LNR_MOST_ALGORITHMS];
    int offer_count;
} lnr_job;

extern const lnr_engine lnr_the_engine;

// One of all the kernels in a plug-in's families, or NULL past the last.
const lnr_device_kernel *lnr_plugin_kernel(const lnr_plugin *plugin, size_t index);

// Gives the kernel that takes an inferred node, or NULL and a literal that says why none does. If
// memory runs out, the graph's status says so, lest that pass for a reason to fall back.
const lnr_device_kernel *lnr_job_find_kernel(lnr_target *target, const lnr_node *node,
                                             const char **refusal);

// Runs the kernel's `prepare`, if it has one. Release what it made even if it fails.
LNR_MUST_USE lnr_status *lnr_job_prepare(lnr_target *target, const lnr_device_kernel *kernel,
                                         const lnr_node *node, void **prepared, unsigned *absorbed);

// Makes a job in the arena, whose operands are as the node's types describe them. Gives NULL when
// memory has run out.
lnr_job *lnr_job_create(lnr_arena *arena, lnr_target *target, const lnr_device_kernel *kernel,
                        const lnr_node *node);

// Gives an operand the type, shape and strides of a view, which must stay where it is.
static inline void lnr_operand_follow(lnr_operand *operand, const lnr_view *view) {
    operand->dtype = view->dtype;
    operand->rank = view->rank;
    operand->shape = view->shape;
    operand->strides = view->strides;
}

// Plans for the operands' shapes, with the algorithm that the session has been told of, has in its
// cache, or now finds to be the fastest. For that, constants must have their memory.
LNR_MUST_USE lnr_status *lnr_job_resize(lnr_job *job);

// The part of that which calls the kernel.
LNR_MUST_USE lnr_status *lnr_job_plan(lnr_job *job, const char *wish);

// Frees what the kernel's `resize` made.
void lnr_job_forget(lnr_job *job);

// Starts a key in the target's cache. `kind` is a word for what the entry holds.
void lnr_job_start_key(const lnr_job *job, const char *kind, lnr_text *key);

#endif
