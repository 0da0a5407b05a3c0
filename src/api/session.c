// Sessions: a model's way from its file, through the passes, to a program that runs.

#include "api/session.h"

#include <stdio.h>
#include <stdlib.h>

#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "base/float_mode.h"
#include "base/memory.h"
#include "base/recycle.h"
#include "base/system.h"
#include "builder/fix_sizes.h"
#include "format/onnx.h"

const char *lnr_version(void) {
    return LNR_VERSION;
}

typedef struct taker {
    lnr_taker base;
    lnr_target *target;
} taker;

static const char *refuse(const lnr_taker *base, const lnr_node *node) {
    const char *refusal;
    return lnr_job_find_kernel(((const taker *)base)->target, node, &refusal) ? NULL : refusal;
}

static lnr_status *fix_sizes(lnr_graph *graph, const lnr_setting *settings) {
    size_t count = 0;
    for (const lnr_setting *each = settings; each; each = each->next) {
        count++;
    }
    const char **names = LNR_ARENA_NEW(&graph->arena, const char *, count);
    int64_t *sizes = LNR_ARENA_NEW(&graph->arena, int64_t, count);
    LNR_TRY(lnr_graph_status(graph));
    for (size_t i = 0; settings; i++, settings = settings->next) {
        names[i] = settings->key;
        sizes[i] = strtoll(settings->value, NULL, 10);
    }
    return lnr_graph_fix_sizes(graph, names, sizes, count, LNR_LENIENT);
}

static lnr_status *compile(lnr_session *session, const lnr_options *options) {
    LNR_TRY(fix_sizes(session->graph, options->sizes));
    lnr_device *device = options->device;
    bool is_tuned = device != &lnr_reference_device;
    int threads = 1;
    session->device = device;
    session->backend = &lnr_reference_backend;
    session->isa = "none";
    session->operators = lnr_user_ops_hold(options->operators);
    if (is_tuned) {
        LNR_TRY(lnr_cpu_backend_create(&session->graph->arena, options->uses_winograd,
                                       &session->backend, &session->isa));
        threads = options->threads ? options->threads : lnr_available_cpus();
    }
    snprintf(session->threads, sizeof session->threads, "%d", threads);
    if (device->plugin) {
        LNR_TRY(lnr_target_create(device, options->settings, session->threads, &session->target));
    }
    bool is_test = session->target && session->target->is_testing;
    taker asked = {{refuse, device->name, options->forbids_fallback, is_test}, session->target};
    LNR_TRY(lnr_passes_run(session->graph, options->optimization, is_tuned, session->operators,
                           session->target ? &asked.base : NULL, lnr_evaluate));
    LNR_TRY(lnr_program_build(&session->program, session->graph, session->backend, session->target,
                              threads));
    return options->shares_weights ? lnr_graph_keep_files(session->graph)
                                   : lnr_graph_detach(session->graph);
}

// Consumes the graph.
static lnr_status *create(lnr_graph *graph, const lnr_options *options, lnr_session **session) {
    lnr_session *created = lnr_allocate_zeroed(1, sizeof *created);
    if (!created) {
        lnr_graph_free(graph);
        return lnr_out_of_memory();
    }
    created->graph = graph;
    lnr_graph_drop_unused_initializers(graph);
    lnr_float_mode callers_mode = lnr_float_mode_set(LNR_STANDARD_MODE);
    lnr_status *status = compile(created, options ? options : &lnr_default_options);
    lnr_float_mode_set(callers_mode);
    if (status) {
        lnr_session_free(created);
        return status;
    }
    *session = created;
    return NULL;
}

lnr_status *lnr_session_load(const char *path, const lnr_options *options, lnr_session **session) {
    LNR_REQUIRE(path);
    LNR_REQUIRE(session);
    lnr_graph *graph;
    LNR_TRY(lnr_onnx_read_file(path, LNR_TO_RUN, &graph));
    return lnr_status_within(create(graph, options, session), "%s", path);
}

lnr_status *lnr_session_load_memory(const void *bytes, size_t size, const lnr_options *options,
                                    lnr_session **session) {
    LNR_REQUIRE(bytes);
    LNR_REQUIRE(session);
    lnr_graph *graph;
    LNR_TRY(lnr_onnx_read_memory((lnr_bytes){bytes, size}, LNR_TO_RUN, &graph));
    return create(graph, options, session);
}

lnr_status *lnr_session_create(const lnr_graph *graph, const lnr_options *options,
                               lnr_session **session) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(session);
    LNR_TRY(lnr_check_inputs(graph, "running", false));
    if (graph->output_count == 0) {
        return lnr_fail(LNR_INVALID_GRAPH, "the graph has no outputs, so there is nothing to run");
    }
    lnr_graph *copy;
    LNR_TRY(lnr_graph_copy(graph, &copy));
    lnr_status *status = lnr_onnx_read_about(copy, copy->model_extras, copy->extras);
    LNR_TRY(lnr_graph_hand_over(status ? status : lnr_onnx_inline_functions(copy), copy, &copy));
    return create(copy, options, session);
}

void lnr_session_free(lnr_session *session) {
    if (session) {
        lnr_context_list_release(&session->contexts);
        lnr_program_release(&session->program);
        lnr_target_free(session->target);
        lnr_graph_free(session->graph);
        lnr_user_ops_release(session->operators);
        lnr_free(session);
        lnr_recycled_flush();
    }
}

size_t lnr_session_input_count(const lnr_session *session) {
    return lnr_graph_input_count(session->graph);
}

const lnr_port *lnr_session_input(const lnr_session *session, size_t index) {
    return lnr_graph_input(session->graph, index);
}

size_t lnr_session_output_count(const lnr_session *session) {
    return lnr_graph_output_count(session->graph);
}

const lnr_port *lnr_session_output(const lnr_session *session, size_t index) {
    return lnr_graph_output(session->graph, index);
}

const char *lnr_session_property(const lnr_session *session, const char *key) {
    const char *trouble = session->target ? session->target->cache.trouble : NULL;
    const lnr_about *about = &session->graph->about;
    const char *const properties[][2] = {
        {"device", session->device->name},    {"warning", trouble},
        {"threads", session->threads},        {"isa", session->isa},
        {"producer", about->producer},        {"domain", about->domain},
        {"version", about->version},          {"description", about->description},
        {"graph_name", session->graph->name}, {"graph_description", about->graph_description},
    };
    for (size_t i = 0; i < LNR_COUNT(properties); i++) {
        if (strcmp(key, properties[i][0]) == 0) {
            return properties[i][1] ? properties[i][1] : "";
        }
    }
    return NULL;
}

const char *lnr_session_metadata(const lnr_session *session, size_t index, const char **value) {
    const lnr_about *about = &session->graph->about;
    if (index >= about->entry_count) {
        return NULL;
    }
    *value = about->entries[2 * index + 1];
    return about->entries[2 * index];
}
