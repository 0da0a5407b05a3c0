// What every CPU kernel needs: the machine's micro-kernels, and ways to share work among threads.

#ifndef LNR_BACKENDS_CPU_WORK_H
#define LNR_BACKENDS_CPU_WORK_H

#include "backends/kernel.h"
#include "base/pool.h"
#include "ukernel/narrow.h"

#define LNR_FLOAT32_ONLY LNR_ONLY(LNR_FLOAT32)

// Each thread gets about this many tasks, so that one that is held up can be helped out.
#define LNR_TASKS_PER_THREAD 4

typedef struct lnr_cpu {
    lnr_backend backend;
    const lnr_ukernels *ukernels;
    const lnr_narrow_ukernels *narrow;
    int64_t cache_size; // Of one core's level 2.
} lnr_cpu;

static inline const lnr_cpu *lnr_cpu_of(const lnr_backend *backend) {
    return (const lnr_cpu *)backend;
}

static inline const lnr_ukernels *lnr_ukernels_of(const lnr_call *call) {
    return lnr_cpu_of(call->backend)->ukernels;
}

static inline const lnr_narrow_ukernels *lnr_narrow_of(const lnr_call *call) {
    return lnr_cpu_of(call->backend)->narrow;
}

// The elements of a float32 input, or NULL if it is absent.
static inline const float *lnr_call_floats(const lnr_call *call, int index) {
    return index < call->node->input_count && call->inputs[index] ? call->inputs[index]->data
                                                                  : NULL;
}

// A pointer that may be NULL, moved on.
static inline const float *lnr_floats_at(const float *floats, int64_t offset) {
    return floats ? floats + offset : NULL;
}

// Lowers the call's threads to as many as work of about this many cycles can pay for.
void lnr_call_spread(lnr_call *call, double cycles);

// The same for work that takes `cost` cycles for each vector of `count` floats.
void lnr_call_spread_over(lnr_call *call, int64_t count, double cost);

// Adds room for `count` floats to the call's scratch, and gives its offset in floats.
int64_t lnr_call_reserve(lnr_call *call, int64_t count);

// The same for `size` bytes.
static inline int64_t lnr_call_reserve_bytes(lnr_call *call, int64_t size) {
    return lnr_call_reserve(call, lnr_ceil_div(size, sizeof(float)));
}

static inline void *lnr_call_scratch(const lnr_call *call, int64_t offset) {
    return (float *)call->scratch + offset;
}

// Covers the indices below `count` with ranges, on up to `threads` threads.
typedef void lnr_range_task(const void *job, int64_t begin, int64_t end);
void lnr_parallel_ranges(int threads, int64_t count, lnr_range_task *task, const void *job);

#define LNR_MAX_WALKED 9

// A rectangle of elements, at the same place in each of several views. Strides are in elements.
typedef struct lnr_block {
    int64_t rows, columns;
    void *data[LNR_MAX_WALKED];
    int64_t row_strides[LNR_MAX_WALKED], column_strides[LNR_MAX_WALKED];
} lnr_block;

// Covers views of one shape, which have been coalesced, with blocks.
typedef void lnr_block_task(const void *job, const lnr_block *block);
void lnr_parallel_blocks(int threads, const lnr_view *views, int count, lnr_block_task *task,
                         const void *job);

// The same for a call's output, which is view 0, and inputs that broadcast to it. The call is the
// job.
void lnr_parallel_broadcast(const lnr_call *call, const lnr_view *const *inputs, int count,
                            lnr_block_task *task);

#endif
