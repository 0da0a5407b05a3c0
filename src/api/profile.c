// Profiles: the steps of one timed run. A step that a loop repeats is listed once, with its totals.

#include <math.h>

#include "api/session.h"
#include "base/memory.h"

typedef struct entry {
    const lnr_node *node;
    const char *kernel;
    const char *algorithms;
    lnr_phrase shape;
    double seconds, flops;
    lnr_division division;
} entry;

struct lnr_profile {
    const lnr_session *session;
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
    entry *added = lnr_arena_copy(&profile->arena, &(entry){node, "", ""}, 1, sizeof *added);
    profile->entries[count] = added;
    return added && lnr_map_put(&profile->by_node, &added->node, sizeof(lnr_node *), added) ? added
                                                                                            : NULL;
}

// Gives NULL when memory has run out.
static const char *list_algorithms(lnr_profile *profile, const lnr_stage *stage) {
    lnr_text names = {0};
    for (int i = 0; stage->action == LNR_RUN && stage->jobs && i < stage->jobs[0]->offer_count;
         i++) {
        lnr_text_append(&names, "%s%s", i ? " " : "", stage->jobs[0]->offers[i]);
    }
    const char *kept = names.exhausted ? NULL
                       : names.length
                           ? lnr_arena_string(&profile->arena, names.characters, names.length)
                           : "";
    lnr_text_release(&names);
    return kept;
}

static lnr_status *note(void *observer, const lnr_stage *stage, int64_t nanoseconds,
                        const lnr_division *division) {
    lnr_profile *profile = observer;
    const lnr_call *call = &stage->call;
    entry *step = lnr_map_get(&profile->by_node, &call->node, sizeof(lnr_node *));
    if (!step && !(step = add_entry(profile, call->node))) {
        return lnr_out_of_memory();
    }
    if (!step->algorithms[0] && !(step->algorithms = list_algorithms(profile, stage))) {
        return lnr_out_of_memory();
    }
    step->kernel = stage->action == LNR_RUN     ? call->algorithm
                   : stage->action == LNR_ALIAS ? "view"
                                                : "empty";
    step->shape = lnr_view_phrase(call->outputs[0]);
    step->seconds += (double)nanoseconds * 1e-9;
    step->flops += lnr_node_flops(call->node, call->inputs, call->outputs);
    step->division.threads = (int)lnr_max(lnr_max(step->division.threads, division->threads), 1);
    step->division.phases += division->phases;
    step->division.tasks += division->tasks;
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

// Ends a function that makes a profile: stores it in `result`, or after a failure frees it.
static lnr_status *hand_over(lnr_status *status, const lnr_session *session, lnr_profile *made,
                             lnr_profile **result) {
    if (status) {
        lnr_profile_free(made);
    } else {
        made->session = session;
        *result = made;
    }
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
    return made ? hand_over(observe(session, inputs, input_count, made), session, made, profile)
                : lnr_out_of_memory();
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static lnr_status *list(lnr_profile *profile, const lnr_graph *graph) {
    LNR_EACH_NODE (node, graph) {
        LNR_EACH_SUBGRAPH (each, node) {
            LNR_TRY(list(profile, each->graph));
        }
        if (!node->is_early && !add_entry(profile, node)) {
            return lnr_out_of_memory();
        }
    }
    return NULL;
}

lnr_status *lnr_session_list_steps(const lnr_session *session, lnr_profile **profile) {
    LNR_REQUIRE(session);
    LNR_REQUIRE(profile);
    lnr_profile *made = lnr_allocate_zeroed(1, sizeof *made);
    return made ? hand_over(list(made, session->graph), session, made, profile)
                : lnr_out_of_memory();
}

size_t lnr_profile_step_count(const lnr_profile *profile) {
    return profile->by_node.count;
}

const char *lnr_profile_text(const lnr_profile *profile, size_t step, const char *key) {
    if (step >= profile->by_node.count) {
        return NULL;
    }
    const entry *found = profile->entries[step];
    const lnr_session *session = profile->session;
    const char *device = found->node->on_device ? session->device->name : session->backend->name;
    const char *reason = found->node->placement ? found->node->placement : "";
    return strcmp(key, "node") == 0         ? lnr_node_name(found->node)
           : strcmp(key, "operator") == 0   ? found->node->op_name
           : strcmp(key, "device") == 0     ? device
           : strcmp(key, "reason") == 0     ? reason
           : strcmp(key, "algorithms") == 0 ? found->algorithms
           : strcmp(key, "kernel") == 0     ? found->kernel
           : strcmp(key, "shape") == 0      ? found->shape.text
                                            : NULL;
}

double lnr_profile_number(const lnr_profile *profile, size_t step, const char *key) {
    if (step >= profile->by_node.count) {
        return NAN;
    }
    const entry *found = profile->entries[step];
    return strcmp(key, "seconds") == 0    ? found->seconds
           : strcmp(key, "fallback") == 0 ? found->node->falls_back
           : strcmp(key, "flops") == 0    ? found->flops
           : strcmp(key, "threads") == 0  ? found->division.threads
           : strcmp(key, "phases") == 0   ? (double)found->division.phases
           : strcmp(key, "tasks") == 0    ? (double)found->division.tasks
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
