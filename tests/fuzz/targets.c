// The fuzz targets: one for each parser, and one that loads a model and runs it.

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/recycle.h"
#include "device/cache.h"
#include "format/npy.h"
#include "format/onnx_output.h"
#include "format/tensor_proto.h"
#include "fuzz/fuzz.h"

// It also keeps tensors small, and with them most runs short.
enum { MEMORY_LIMIT = 8 << 20 };

static void print(const lnr_graph *graph, unsigned flags) {
    char *text = NULL;
    lnr_status_free(lnr_graph_print(graph, flags, &text));
    lnr_string_free(text);
}

// All that `inspect`, `print` and `simplify` do.
static lnr_status *hold(lnr_bytes bytes) {
    lnr_graph *graph, *simplified = NULL;
    LNR_TRY(lnr_graph_load_memory(bytes.data, bytes.size, &graph));
    print(graph, bytes.size % 4 ? LNR_PRINT_WEIGHTS : LNR_PRINT_DOT);
    lnr_onnx_output output = {.ir_version = graph->ir_version};
    lnr_onnx_put_model(&output, graph);
    lnr_writer_release(&output.model);
    lnr_status_free(lnr_graph_simplify(graph, NULL, NULL, 0, &simplified));
    lnr_graph_free(simplified);
    lnr_graph_free(graph);
    return NULL;
}

static lnr_status *read_model(lnr_bytes bytes) {
    lnr_session *session = NULL;
    lnr_status_free(lnr_session_load_memory(bytes.data, bytes.size, NULL, &session));
    lnr_session_free(session);
    return hold(bytes);
}

static lnr_status *read_tensor(lnr_bytes bytes) {
    lnr_tensor stored = {0}, *tensor = NULL;
    lnr_message message = {bytes, &(lnr_wire_fault){0}};
    lnr_status *status = lnr_is_npy(bytes)
                             ? lnr_npy_read(bytes, &tensor)
                             : lnr_tensor_proto_read(message, (lnr_tensor_source){0}, &stored);
    status = status ? status : lnr_tensor_own(&stored);
    lnr_tensor_drop(&stored);
    lnr_tensor_free(tensor);
    return status;
}

// As it is, and then with the ending that gets it past the checksum.
static lnr_status *read_cache(lnr_bytes bytes) {
    lnr_cache cache = {"cache", LNR_UNLOCKED};
    lnr_status_free(lnr_cache_merge(&cache, bytes));
    uint8_t *file = malloc(bytes.size + 16);
    uint64_t sum = 0xcbf29ce484222325;
    for (size_t i = 0; i < bytes.size; i++) {
        sum = (sum ^ (file[i] = bytes.data[i])) * 0x100000001b3;
    }
    memcpy(file + bytes.size, &sum, 8);
    memcpy(file + bytes.size + 8, (const char[8]){"LNRCACHE"}, 8);
    lnr_status *status = lnr_cache_merge(&cache, (lnr_bytes){file, bytes.size + 16});
    lnr_cache_release(&cache);
    free(file);
    return status;
}

static lnr_status *run_on(lnr_bytes bytes, const char *device, const char *level) {
    lnr_options *options;
    lnr_session *session = NULL;
    LNR_TRY(lnr_options_create(&options));
    lnr_status *status = lnr_options_set(options, "device", device);
    status = status ? status : lnr_options_set(options, "optimize", level);
    status = status ? status : lnr_options_set(options, "threads", "1");
    status = status ? status : lnr_session_load_memory(bytes.data, bytes.size, options, &session);
    lnr_options_free(options);
    LNR_TRY(status);
    lnr_status_free(fuzz_run(session, bytes.size, &(uint64_t){0}));
    status = fuzz_run(session, bytes.size + 1, &(uint64_t){0}); // After a failure, or other shapes.
    lnr_session_free(session);
    return status;
}

static lnr_status *run(lnr_bytes bytes) {
    lnr_status_free(run_on(bytes, "reference", "none"));
    return run_on(bytes, "cpu", "all");
}

const fuzz_target *fuzz_find(const char *name) {
    static const fuzz_target targets[] = {
        {"onnx", true, read_model},   {"text", false, hold}, {"tensor", false, read_tensor},
        {"cache", false, read_cache}, {"run", true, run},
    };
    for (size_t i = 0; name && i < LNR_COUNT(targets); i++) {
        if (strcmp(name, targets[i].name) == 0) {
            return &targets[i];
        }
    }
    fputs("The target must be onnx, text, tensor, cache or run\n", stderr);
    exit(2);
}

bool fuzz_attempt(const fuzz_target *target, lnr_bytes bytes) {
    lnr_set_memory_limit(MEMORY_LIMIT);
    size_t before = lnr_memory_held();
    lnr_status *status = target->attempt(bytes);
    bool is_taken = !status;
    lnr_status_free(status);
    lnr_recycled_flush();
    if (lnr_memory_held() != before) {
        fprintf(stderr, "%zu bytes were leaked\n", lnr_memory_held() - before);
        abort();
    }
    return is_taken;
}
