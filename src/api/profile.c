// Profiles: the steps of one timed run. A step that a loop repeats is listed once, with its totals.

#include <math.h>

#include "api/session.h"
#include "base/memory.h"
#include "base/system.h"

typedef struct entry {
    const lnr_node *node;
    const char *kernel;
    const char *algorithms;
    lnr_phrase shape;
    double seconds, flops;
    lnr_division division;
    const char *sources;
    size_t number, last_step;
    double start;
    lnr_extent block, scratch;
} entry;

struct lnr_profile {
    const lnr_session *session;
    lnr_arena arena;
    lnr_map by_node;
    entry **entries;
    size_t capacity;

    // During the run.
    const lnr_context *context;
    int64_t began;
    entry **founders; // For each slot in the arena, the step that first wrote to it.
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
    entry *added = lnr_arena_copy(
        &profile->arena, &(entry){node, "", "", .sources = "", .number = count}, 1, sizeof *added);
    profile->entries[count] = added;
    return added && lnr_map_put(&profile->by_node, &added->node, sizeof(lnr_node *), added) ? added
                                                                                            : NULL;
}

// Each of these three gives NULL when memory has run out.
static const char *keep_text(lnr_profile *profile, lnr_text *text) {
    const char *kept = text->exhausted ? NULL
                       : text->length
                           ? lnr_arena_string(&profile->arena, text->characters, text->length)
                           : "";
    lnr_text_release(text);
    return kept;
}

static const char *list_sources(lnr_profile *profile, const lnr_node *node) {
    lnr_text numbers = {0};
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        const entry *source =
            input ? lnr_map_get(&profile->by_node, &input->producer, sizeof(lnr_node *)) : NULL;
        if (source) {
            lnr_text_append(&numbers, "%s%zu", numbers.length ? " " : "", source->number);
        }
    }
    return keep_text(profile, &numbers);
}

static const char *list_algorithms(lnr_profile *profile, const lnr_stage *stage) {
    lnr_text names = {0};
    for (int i = 0; stage->action == LNR_RUN && stage->jobs && i < stage->jobs[0]->offer_count;
         i++) {
        lnr_text_append(&names, "%s%s", i ? " " : "", stage->jobs[0]->offers[i]);
    }
    return keep_text(profile, &names);
}

// Gives where the step is noted that first wrote a slot's part of the arena, or NULL if it has
// none.
static entry **founder_of(const lnr_profile *profile, int slot) {
    const lnr_context *context = profile->context;
    const int home = slot == LNR_NO_SLOT ? slot : context->cells[slot].home;
    return home != LNR_NO_SLOT && context->program->slots[home].kind == LNR_SLOT_WORKING
               ? &profile->founders[home]
               : NULL;
}

static void note_memory(lnr_profile *profile, const lnr_stage *stage, entry *noted) {
    const lnr_context *context = profile->context;
    const lnr_step *step = &context->program->steps[stage - context->stages];
    for (int i = 0; i < step->input_width; i++) {
        entry **founder = founder_of(profile, step->inputs[i]);
        if (founder && *founder) {
            (*founder)->last_step = noted->number;
        }
    }
    entry **founder = stage->action == LNR_RUN ? founder_of(profile, step->outputs[0]) : NULL;
    if (founder && !*founder) {
        *founder = noted;
        noted->block = context->cells[founder - profile->founders].block;
    }
    noted->last_step = noted->number;
    if (stage->action == LNR_RUN && !step->node->on_device && stage->call.scratch_size) {
        noted->scratch = stage->scratch;
    }
}

static lnr_status *note(void *observer, const lnr_stage *stage, int64_t nanoseconds,
                        const lnr_division *division) {
    lnr_profile *profile = observer;
    const lnr_call *call = &stage->call;
    entry *step = lnr_map_get(&profile->by_node, &call->node, sizeof(lnr_node *));
    if (!step) {
        const int64_t start = lnr_nanoseconds() - nanoseconds - profile->began;
        if (!(step = add_entry(profile, call->node)) ||
            !(step->sources = list_sources(profile, call->node))) {
            return lnr_out_of_memory();
        }
        step->start = (double)start * 1e-9;
    }
    if (call->node->graph == profile->session->graph) {
        note_memory(profile, stage, step);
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

static lnr_profile *create(const lnr_session *session) {
    lnr_profile *made = lnr_allocate_zeroed(1, sizeof *made);
    if (made) {
        made->session = session;
    }
    return made;
}

lnr_status *lnr_profile_begin(const lnr_session *session, const lnr_context *context,
                              lnr_run *run) {
    lnr_profile *made = run->observer = create(session);
    if (!made) {
        return lnr_out_of_memory();
    }
    run->observe = note;
    made->context = context;
    made->founders = LNR_ARENA_NEW(&made->arena, entry *, (size_t)session->program.slot_count);
    made->began = lnr_nanoseconds();
    return made->founders ? NULL : lnr_out_of_memory();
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
    lnr_profile *made = create(session);
    lnr_status *status = made ? list(made, session->graph) : lnr_out_of_memory();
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
    const lnr_session *session = profile->session;
    const char *device = found->node->on_device ? session->device->name : session->backend->name;
    const char *reason = found->node->placement ? found->node->placement : "";
    return strcmp(key, "node") == 0         ? lnr_node_name(found->node)
           : strcmp(key, "operator") == 0   ? found->node->op_name
           : strcmp(key, "device") == 0     ? device
           : strcmp(key, "reason") == 0     ? reason
           : strcmp(key, "algorithms") == 0 ? found->algorithms
           : strcmp(key, "sources") == 0    ? found->sources
           : strcmp(key, "kernel") == 0     ? found->kernel
           : strcmp(key, "shape") == 0      ? found->shape.text
                                            : NULL;
}

double lnr_profile_number(const lnr_profile *profile, size_t step, const char *key) {
    if (step >= profile->by_node.count) {
        return NAN;
    }
    const entry *found = profile->entries[step];
    const struct {
        const char *key;
        double value;
    } numbers[] = {
        {"seconds", found->seconds},
        {"start", found->start},
        {"fallback", found->node->falls_back},
        {"flops", found->flops},
        {"threads", found->division.threads},
        {"phases", (double)found->division.phases},
        {"tasks", (double)found->division.tasks},
        {"offset", (double)found->block.offset},
        {"bytes", (double)found->block.size},
        {"last_step", (double)found->last_step},
        {"scratch_offset", (double)found->scratch.offset},
        {"scratch_bytes", (double)found->scratch.size},
    };
    for (size_t i = 0; i < LNR_COUNT(numbers); i++) {
        if (strcmp(key, numbers[i].key) == 0) {
            return numbers[i].value;
        }
    }
    return NAN;
}

void lnr_profile_free(lnr_profile *profile) {
    if (profile) {
        lnr_map_release(&profile->by_node);
        lnr_arena_release(&profile->arena);
        lnr_free(profile->entries);
        lnr_free(profile);
    }
}
