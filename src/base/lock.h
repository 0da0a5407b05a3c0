// A lock that one thread at a time can hold.

#ifndef LNR_BASE_LOCK_H
#define LNR_BASE_LOCK_H

#include <pthread.h>

// It starts as LNR_UNLOCKED, and needs no freeing.
typedef pthread_mutex_t lnr_lock;

#define LNR_UNLOCKED PTHREAD_MUTEX_INITIALIZER

static inline void lnr_lock_take(lnr_lock *lock) {
    pthread_mutex_lock(lock);
}

// Takes a static lock, which the child of a `fork` then finds free even if a thread was holding it.
// What it guards must make sense at every moment. There is room for four such locks.
void lnr_lock_take_static(lnr_lock *lock);

static inline void lnr_lock_release(lnr_lock *lock) {
    pthread_mutex_unlock(lock);
}

#endif
