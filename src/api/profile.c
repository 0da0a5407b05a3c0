// Profiles: the steps of one timed run. A step that a loop repeats is listed once, with its totals.

#include <math.h>

#include "api/session.h"
#include "base/memory.h"

typedef struct entry {
    const lnr_node *node;
    const char *kernel;
    lnr_phrase shape;
    double seconds, flops;
} entry;

struct lnr_profile {
    lnr_arena arena;
    lnr_map by_node;
    entry **entries;
    size_t capacity;
};

static entry *add_entry(lnr_profile *profile, const lnr_node *node) {
    size_t count = profile->by_node.count;
    if (count == profile->capacity) {
        entry **longer = lnr_reallocate(profile->entries, (2 * count + 64) * sizeof(entry *));
        if (!longer) {
            return NULL;
        }
        profile->entries = longer;
        profile->capacity = 2 * count + 64;
    }
    entry *added = lnr_arena_copy(&profile->arena, &(entry){node}, 1, sizeof *added);
    profile->entries[count] = added;
    return added && lnr_map_put(&profile->by_node, &added->node, sizeof(lnr_node *), added) ? added
                                                                                            : NULL;
}

static lnr_status *note(void *observer, const lnr_stage *stage, int64_t nanoseconds) {
    lnr_profile *profile = observer;
    const lnr_call *call = &stage->call;
    entry *step = lnr_map_get(&profile->by_node, &call->node, sizeof(lnr_node *));
    if (!step && !(step = add_entry(profile, call->node))) {
        return lnr_out_of_memory();
    }
    step->kernel = stage->action == LNR_RUN     ? call->algorithm
                   : stage->action == LNR_ALIAS ? "view"
                                                : "empty";
    step->shape = lnr_view_phrase(call->outputs[0]);
    step->seconds += (double)nanoseconds * 1e-9;
    step->flops += lnr_node_flops(call->node, call->inputs, call->outputs);
    return NULL;
}

static lnr_status *observe(lnr_session *session, const lnr_binding *inputs, size_t input_count,
                           lnr_profile *profile) {
    lnr_context *context;
    LNR_TRY(lnr_context_borrow(&session->contexts, &session->program, &context));
    lnr_run run = {.observe = note, .observer = profile};
    lnr_status *status = lnr_context_run(context, &run, inputs, input_count, NULL, 0);
    lnr_context_return(&session->contexts, context);
    return status;
}

lnr_status *lnr_session_profile(lnr_session *session, const lnr_binding *inputs, size_t input_count,
                                lnr_profile **profile) {
    LNR_REQUIRE(session);
    LNR_REQUIRE(profile);
    if (input_count) {
        LNR_REQUIRE(inputs);
    }
    lnr_profile *made = lnr_allocate_zeroed(1, sizeof *made);
    lnr_status *status = made ? observe(session, inputs, input_count, made) : lnr_out_of_memory();
    if (status) {
        lnr_profile_free(made);
    } else {
        *profile = made;
    }
    return status;
}

size_t lnr_profile_step_count(const lnr_profile *profile) {
    return profile->by_node.count;
}

const char *lnr_profile_text(const lnr_profile *profile, size_t step, const char *key) {
    if (step >= profile->by_node.count) {
        return NULL;
    }
    const entry *found = profile->entries[step];
    return strcmp(key, "node") == 0       ? lnr_node_name(found->node)
           : strcmp(key, "operator") == 0 ? found->node->op_name
           : strcmp(key, "kernel") == 0   ? found->kernel
           : strcmp(key, "shape") == 0    ? found->shape.text
                                          : NULL;
}

double lnr_profile_number(const lnr_profile *profile, size_t step, const char *key) {
    if (step >= profile->by_node.count) {
        return NAN;
    }
    return strcmp(key, "seconds") == 0 ? profile->entries[step]->seconds
           : strcmp(key, "flops") == 0 ? profile->entries[step]->flops
                                       : NAN;
}

void lnr_profile_free(lnr_profile *profile) {
    if (profile) {
        lnr_map_release(&profile->by_node);
        lnr_arena_release(&profile->arena);
        lnr_free(profile->entries);
        lnr_free(profile);
    }
}
