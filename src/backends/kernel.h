// The interface between the runtime and a back end: kernels, and their life cycle.
//
//   prepare   once for each model       packs weights; what it makes is shared and never changes
//   resize    when input shapes change  picks the algorithm, the threads and the scratch size
//   run       on every call             computes; it allocates nothing and changes no input
//   release   at the end                frees what prepare made outside the model's arena
//
// Only `run` is required. The shape rule has accepted every shape that a kernel sees, and neither
// `resize` nor `run` is called when all outputs are empty. The runtime names the node in a status.
//
// An operator that is LNR_SIZED_BY_DATA is always run. Its kernel does not look at `outputs`, but
// makes each one that the node has.

#ifndef LNR_BACKENDS_KERNEL_H
#define LNR_BACKENDS_KERNEL_H

#include "base/map.h"
#include "ir/heap.h"
#include "ops/op.h"

typedef struct lnr_kernel lnr_kernel;
typedef struct lnr_backend lnr_backend;

typedef struct lnr_preparation {
    const lnr_backend *backend;
    const lnr_node *node; // Its inputs hold the constants, which may not be aligned.
    lnr_arena *arena;     // Lasts as long as the model.
    int threads;
    struct lnr_target *target; // The session's device, for subgraphs, or NULL.
    lnr_map *shared;           // What earlier nodes have prepared that later ones may use too.

    // Set by `prepare`.
    void *prepared;
    unsigned absorbed; // A bit for each constant input whose elements are no longer needed.
} lnr_preparation;

// One node in one execution context.
typedef struct lnr_call {
    const lnr_backend *backend;
    const lnr_kernel *kernel;
    const lnr_node *node;
    const void *prepared;
    void *plan; // `plan_size` bytes, which `resize` writes and `run` reads.

    // One for each formal or actual, whichever are more; NULL where absent. Outputs are dense, and
    // so are inputs unless the kernel takes strides. During `resize`, only constants and inputs
    // that decide shapes have data, so a plan holds no pointers to the rest.
    const lnr_view *const *inputs;
    const lnr_view *const *outputs;

    void *scratch;     // Aligned to a cache line, with unspecified content.
    lnr_heap *heap;    // For the characters and items of outputs that are strings or containers.
    lnr_tensor **made; // Where `lnr_call_make` leaves each output, for the runtime to take.

    // Set by `resize`.
    int threads; // It starts at the most that may be used.
    int64_t scratch_size;
    const char *algorithm; // For profiles. It starts as the kernel's name.
    bool declined;         // The reference kernel is to take these shapes.
} lnr_call;

// The strides that a kernel can read its inputs with, from the strictest.
typedef enum lnr_strides {
    LNR_DENSE,
    LNR_DENSE_ROWS,
    LNR_PLAIN_ROWS, // Each row is dense, or is one repeated element.
    LNR_ANY_STRIDES,
} lnr_strides;

bool lnr_view_has_strides(const lnr_view *view, lnr_strides strides);

struct lnr_kernel {
    const char *op;   // NULL leaves the choice of operators to `accepts`.
    lnr_dtypes types; // Of output 0.
    lnr_status *(*run)(const lnr_call *call);
    const void *detail; // For kernels that share their functions.

    const char *name; // For profiles, if the back end's name says too little.
    bool (*accepts)(const lnr_node *node);
    lnr_status *(*prepare)(lnr_preparation *preparation);
    lnr_status *(*resize)(lnr_call *call);
    void (*release)(void *prepared);
    size_t plan_size;

    lnr_strides strides[4]; // For the first four inputs. Later ones are dense.
    bool in_place; // Output 0 may be written over a dense input 0 or 1 of its type and shape.
    bool lodges;   // A Concat that skips inputs which are in place, and takes a strided output.
    bool flushes;  // It runs with denormals taken as zeros.
};

// A back end that has state of its own makes this the first member of it.
struct lnr_backend {
    const char *name;
    const lnr_kernel *const *families; // Ends in NULL; each family ends in a row without `run`.
};

// The first of the back end's kernels that takes a checked node, or NULL.
const lnr_kernel *lnr_backend_find(const lnr_backend *backend, const lnr_node *node);

// Makes output `index` of an operator that is LNR_SIZED_BY_DATA, dense and with unspecified values.
// Gives NULL in `output` if the node does not have it.
LNR_MUST_USE lnr_status *lnr_call_make(const lnr_call *call, int index, int rank,
                                       const int64_t *shape, const lnr_view **output);

// Whether any of the call's outputs has an element.
bool lnr_call_has_work(const lnr_call *call);

// For a reduction, a bit for each axis of input 0 that it takes.
unsigned lnr_call_reduced_axes(const lnr_call *call);

// Whether the node's operator reshapes or views its input, so that one copying kernel serves all.
bool lnr_node_only_moves(const lnr_node *node);

// For such a node, input 0 as addressed by output `index`: what a copy to that output reads.
// Sets `offset` to the bytes from the input's first element to the view's.
lnr_view lnr_call_source(const lnr_call *call, int index, int64_t *offset);

#endif
