// What the public handles of lanner.h hold.

#ifndef LNR_API_SESSION_H
#define LNR_API_SESSION_H

#include <stdatomic.h>

#include "passes/passes.h"
#include "runtime/state.h"

struct lnr_options {
    int threads; // 0 for every available CPU.
    lnr_device *device;
    bool forbids_fallback, uses_winograd, shares_weights;
    lnr_optimization optimization;
    lnr_user_op *operators;
    const lnr_setting *settings; // Those for the device.
    const lnr_setting *sizes;    // By their names.
    lnr_arena arena;
};

extern const lnr_options lnr_default_options;

struct lnr_session {
    lnr_graph *graph;
    const lnr_device *device;
    const lnr_backend *backend; // The host's.
    lnr_target *target;         // NULL if the device is the host.
    lnr_user_op *operators;
    const char *isa;
    char threads[12];
    lnr_program program;
    lnr_context_list contexts;
};

struct lnr_state {
    lnr_session *session;
    atomic_bool is_running;
    size_t count;
    lnr_carry carries[];
};

// Makes a profile the observer of a run in one of the session's contexts.
LNR_MUST_USE lnr_status *lnr_profile_begin(const lnr_session *session, const lnr_context *context,
                                           lnr_run *run);

// Finds `word` among `choices`, which end in NULL, or says what `what` must be.
LNR_MUST_USE lnr_status *lnr_choose(const char *what, const char *word, const char *const *choices,
                                    int *index);

// Fails, saying that `action` needs them, if an input lacks its type or perhaps its rank.
LNR_MUST_USE lnr_status *lnr_check_inputs(const lnr_graph *graph, const char *action,
                                          bool needs_ranks);

// Fails if a pointer that the caller must give is NULL.
#define LNR_REQUIRE(pointer)                                                                       \
    LNR_TRY((pointer) ? NULL : lnr_fail(LNR_INVALID_ARGUMENT, "%s: %s is NULL", __func__, #pointer))

#endif
