// One caller at a time owns the pool. It offers its job to some helpers, works on it too, and at
// the end withdraws the offers that were not taken, so it never waits for a thread that the system
// has not scheduled yet.

#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/compiler.h"
#include "base/float_mode.h"
#include "base/memory.h"
#include "base/system.h"

// Long enough to bridge the gap between two calls from Python, and too short to notice when idle.
enum { SPIN_NANOSECONDS = 500 * 1000, SPINS_PER_YIELD = 256 };

typedef enum state { IDLE, OFFERED, WORKING } state;

// Worker 0 is whichever thread owns the pool, and uses only its share.
typedef struct worker {
    _Alignas(2 * LNR_ALIGNMENT) _Atomic int64_t next; // This worker's share of the indices.
    int64_t end;

    _Alignas(2 * LNR_ALIGNMENT) _Atomic state state;
    atomic_bool asleep;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
} worker;

static struct {
    atomic_bool owned;
    int helper_count;
    int threads;
    lnr_pool_task *task;
    const void *job;
    lnr_float_mode mode; // The owner's.
    worker workers[LNR_MAX_THREADS];
} pool;

// Yielding now and then lets other threads run when there are more of them than cores.
static void relax(unsigned spins) {
    if (spins % SPINS_PER_YIELD == 0) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void work(int self) {
    for (int i = 0; i < pool.threads; i++) {
        worker *share = &pool.workers[(self + i) % pool.threads];
        while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
            int64_t index = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed);
            if (index < share->end) {
                pool.task(pool.job, index, self);
            }
        }
    }
}

static void await_offer(worker *self) {
    int64_t deadline = lnr_nanoseconds() + SPIN_NANOSECONDS;
    for (unsigned spins = 1; spins % SPINS_PER_YIELD || lnr_nanoseconds() < deadline; spins++) {
        if (atomic_load_explicit(&self->state, memory_order_relaxed) == OFFERED) {
            return;
        }
        relax(spins);
    }
    // One wait is enough. An offer that was withdrawn before this thread woke means that more are
    // coming, and spinning is the way to catch them.
    pthread_mutex_lock(&self->mutex);
    self->asleep = true;
    if (self->state != OFFERED) {
        pthread_cond_wait(&self->wake, &self->mutex);
    }
    self->asleep = false;
    pthread_mutex_unlock(&self->mutex);
}

static void *help(void *argument) {
    worker *self = argument;
    for (;;) {
        await_offer(self);
        if (atomic_compare_exchange_strong(&self->state, &(state){OFFERED}, WORKING)) {
            lnr_float_mode_set(pool.mode);
            work((int)(self - pool.workers));
            self->state = IDLE;
        }
    }
    return NULL;
}

// Only the forking thread lives on in the child.
static void forget_helpers(void) {
    pool.helper_count = 0;
    pool.owned = false;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_helpers);
}

static bool start_helper(worker *helper) {
    *helper = (worker){.mutex = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    // The host's signals are meant for the host's threads.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, help, helper) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_detach(thread);
    }
    return started;
}

static void offer(worker *helper) {
    helper->state = OFFERED;
    if (helper->asleep) {
        pthread_mutex_lock(&helper->mutex);
        pthread_cond_signal(&helper->wake);
        pthread_mutex_unlock(&helper->mutex);
    }
}

static void withdraw(worker *helper) {
    if (!atomic_compare_exchange_strong(&helper->state, &(state){OFFERED}, IDLE)) {
        for (unsigned spins = 1; helper->state != IDLE; spins++) {
            relax(spins);
        }
    }
}

// If the system refuses more threads, the job runs on those that there are.
static void share_out(int threads, int64_t begin, int64_t end, lnr_pool_task *task,
                      const void *job) {
    while (pool.helper_count + 1 < threads && start_helper(&pool.workers[pool.helper_count + 1])) {
        pool.helper_count++;
    }
    pool.threads = threads = (int)lnr_min(threads, pool.helper_count + 1);
    pool.task = task;
    pool.job = job;
    pool.mode = lnr_float_mode_get();
    for (int i = 0; i < threads; i++) {
        int64_t first = begin + (end - begin) * i / threads;
        atomic_store_explicit(&pool.workers[i].next, first, memory_order_relaxed);
        pool.workers[i].end = begin + (end - begin) * (i + 1) / threads;
    }
    for (int i = 1; i < threads; i++) {
        offer(&pool.workers[i]);
    }
    work(0);
    for (int i = 1; i < threads; i++) {
        withdraw(&pool.workers[i]);
    }
}

static bool take_pool(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return !atomic_load_explicit(&pool.owned, memory_order_relaxed) &&
           !atomic_exchange(&pool.owned, true);
}

// A key, since a _Thread_local would make the shared library depend on the dynamic loader. It is
// made by the first profile, so that other processes pay for no look-up.
static pthread_key_t division_key;
static atomic_bool has_division_key;

static void make_division_key(void) {
    has_division_key = pthread_key_create(&division_key, NULL) == 0;
}

static lnr_division *current_division(void) {
    return has_division_key ? pthread_getspecific(division_key) : NULL;
}

lnr_division *lnr_pool_count_into(lnr_division *division) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_division_key);
    lnr_division *before = current_division();
    if (has_division_key) {
        pthread_setspecific(division_key, division);
    }
    return before;
}

static void count_phase(int threads, int64_t count) {
    lnr_division *division = threads > 1 && count > 1 ? current_division() : NULL;
    if (division) {
        division->threads = (int)lnr_max(division->threads, lnr_min(threads, count));
        division->phases++;
        division->tasks += count;
    }
}

void lnr_parallel_for(int threads, int64_t count, lnr_pool_task *task, const void *job) {
    count_phase(threads, count);
    for (int64_t index = 0; index < count; index++) {
        int useful = (int)lnr_min(lnr_min(threads, LNR_MAX_THREADS), count - index);
        if (useful > 1 && take_pool()) {
            share_out(useful, index, count, task, job);
            atomic_store_explicit(&pool.owned, false, memory_order_release);
            return;
        }
        task(job, index, 0);
    }
}
