// The one thread pool that serves the process. Its threads start on first need, spin briefly
// between jobs and then sleep, and are started afresh in the child of a fork.

#ifndef LNR_BASE_POOL_H
#define LNR_BASE_POOL_H

#include <stdint.h>

#define LNR_MAX_THREADS 256

// `worker` is below the job's thread count, and no two tasks with the same one run at once.
typedef void lnr_pool_task(const void *job, int64_t index, int worker);

// Calls `task` for each index below `count`, on at most `threads` threads including the caller's,
// and returns when all are done. Each thread starts on its own run of neighbouring indices and then
// helps the others. A caller that finds the pool busy starts alone, and takes it once it is free.
// Every task runs in the caller's floating-point mode.
void lnr_parallel_for(int threads, int64_t count, lnr_pool_task *task, const void *job);

// How work was divided. A phase is a call of `lnr_parallel_for` that has tasks for several threads,
// whether or not the pool was free to take them.
typedef struct lnr_division {
    int threads; // The most that a phase had tasks for.
    int64_t phases, tasks;
} lnr_division;

// Adds the calling thread's phases to `division` from now on, or to nothing if that is NULL.
// Returns where they went before, which the caller must restore.
lnr_division *lnr_pool_count_into(lnr_division *division);

#endif
