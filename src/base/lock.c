// Frees the static locks in the child of a fork, where the threads that held them do not exist.

#include "base/lock.h"

#include <stdatomic.h>

#include "base/compiler.h"

static _Atomic(lnr_lock *) statics[4];

static void free_statics(void) {
    for (size_t i = 0; i < LNR_COUNT(statics) && statics[i]; i++) {
        pthread_mutex_init(statics[i], NULL);
    }
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, free_statics);
}

void lnr_lock_take_static(lnr_lock *lock) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    for (size_t i = 0; i < LNR_COUNT(statics); i++) {
        lnr_lock *known = NULL;
        if (atomic_compare_exchange_strong(&statics[i], &known, lock) || known == lock) {
            break;
        }
    }
    lnr_lock_take(lock);
}
