// Writes a ModelProto, and the file of its external data if it needs one.

#include "format/onnx_write.h"

#include "base/memory.h"
#include "base/path.h"
#include "format/onnx_output.h"

// Protobuf's parsers count in 32 bits with a sign, and keep a few bytes of that range in hand.
static const size_t protobuf_limit = INT32_MAX - 64;

// The version of the format that came out with each opset, from 4 on, which lets an initializer be
// no input. It stops short of the very newest, since engines refuse a version that they do not
// know.
int64_t lnr_onnx_ir_version_for(int64_t opset) {
    static const int64_t first_opsets[] = {10, 11, 12, 15, 19, 21, 23, 24, 25};
    int64_t version = ONNX_FIRST_IR_WITH_DEFAULTS;
    for (size_t i = 0; i < LNR_COUNT(first_opsets); i++) {
        version += opset >= first_opsets[i];
    }
    return version;
}

static bool imports_standard(const lnr_field *field) {
    return field->tag == ONNX_MODEL_OPSET_IMPORT &&
           lnr_onnx_is_standard(lnr_onnx_string(field->content, ONNX_OPSET_DOMAIN));
}

// The opset that the graph had when it was loaded, or 0.
static int64_t loaded_opset(const lnr_graph *graph) {
    return lnr_onnx_opset((lnr_message){graph->model_extras, &(lnr_wire_fault){0}});
}

int64_t lnr_onnx_ir_version(const lnr_graph *graph) {
    return graph->ir_version > 0 && graph->opset == loaded_opset(graph)
               ? graph->ir_version
               : lnr_max(graph->ir_version, lnr_onnx_ir_version_for(graph->opset));
}

static void put_import(lnr_writer *model, const char *domain, int64_t version) {
    size_t start = model->size;
    lnr_write_string(model, ONNX_OPSET_DOMAIN, domain);
    lnr_write_number(model, ONNX_OPSET_VERSION, (uint64_t)version);
    lnr_write_enclose(model, ONNX_MODEL_OPSET_IMPORT, start);
}

static bool imports(lnr_message model, const char *domain) {
    for (lnr_field field; lnr_message_seek(&model, ONNX_MODEL_OPSET_IMPORT, &field);) {
        if (lnr_bytes_are(lnr_onnx_string(field.content, ONNX_OPSET_DOMAIN), domain)) {
            return true;
        }
    }
    return false;
}

// Gives 0 if no node is of the domain. Version 5 of ai.onnx.ml has TreeEnsemble in the place of the
// two older operators for trees.
// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static int64_t version_needed(const lnr_graph *graph, const char *domain, int64_t usual) {
    int64_t version = 0;
    LNR_EACH_NODE (node, graph) {
        if (node->domain && strcmp(node->domain, domain) == 0) {
            version = lnr_max(version, usual + lnr_node_is(node, "ai.onnx.ml.TreeEnsemble"));
        }
        LNR_EACH_SUBGRAPH (each, node) {
            version = lnr_max(version, version_needed(each->graph, domain, usual));
        }
    }
    return version;
}

// Imports the other domains of the operator table, where nodes that were added in code need them.
static void put_other_imports(lnr_writer *model, const lnr_graph *graph, lnr_message extras) {
    static const struct {
        const char *name;
        int64_t version;
    } domains[] = {{"ai.onnx.ml", 4}, {"com.microsoft", 1}};

    for (size_t i = 0; i < LNR_COUNT(domains); i++) {
        int64_t version = version_needed(graph, domains[i].name, domains[i].version);
        if (version && !imports(extras, domains[i].name)) {
            put_import(model, domains[i].name, version);
        }
    }
}

static void put_header(lnr_onnx_output *output, const lnr_graph *graph) {
    lnr_writer *model = &output->model;
    lnr_write_number(model, ONNX_MODEL_IR_VERSION, (uint64_t)output->ir_version);
    if (graph->model_extras.size == 0) {
        lnr_write_string(model, ONNX_MODEL_PRODUCER_NAME, "lanner");
        lnr_write_string(model, ONNX_MODEL_PRODUCER_VERSION, LNR_VERSION);
    }
    bool new_opset = graph->opset != loaded_opset(graph);
    if (new_opset) {
        put_import(model, "", graph->opset);
    }
    lnr_message extras = lnr_onnx_extras(output, graph->model_extras);
    put_other_imports(model, graph, extras);
    for (lnr_field field; lnr_message_next(&extras, &field);) {
        if (!new_opset || !imports_standard(&field)) {
            lnr_write_field(model, &field);
        }
    }
}

void lnr_onnx_put_model(lnr_onnx_output *output, const lnr_graph *graph) {
    put_header(output, graph);
    lnr_onnx_put_graph(output, graph);
}

// Starts afresh, and gives the size of the model's own file.
static size_t encode(lnr_onnx_output *output, const lnr_graph *graph) {
    lnr_writer_release(&output->model);
    lnr_onnx_put_model(output, graph);
    return lnr_writer_length(&output->model);
}

// The data file -----------------------------------------------------------------------------------

static bool contains(lnr_bytes whole, lnr_bytes part) {
    for (size_t i = 0; i + part.size <= whole.size; i++) {
        if (whole.data[i] == part.data[0] && memcmp(whole.data + i, part.data, part.size) == 0) {
            return true;
        }
    }
    return false;
}

// Whether the file is a model with external data at `location`. Any writer spells that the same
// way.
static bool refers_to(const char *path, const char *location) {
    lnr_bytes model;
    lnr_status *unreadable = lnr_file_map(path, &model);
    if (unreadable) {
        lnr_status_free(unreadable);
        return false;
    }
    lnr_writer entry = {0};
    lnr_onnx_put_location(&entry, location);
    bool found = !entry.exhausted && contains(model, lnr_writer_bytes(&entry));
    lnr_writer_release(&entry);
    lnr_file_unmap(model);
    return found;
}

// A data file that the old model does not refer to may be another's: one that has been renamed,
// say.
static lnr_status *choose_data_path(const char *model_path, lnr_text *path) {
    size_t folder = lnr_path_folder_length(model_path);
    lnr_text_append(path, "%s.data", model_path);
    for (int number = 2; !path->exhausted; number++) {
        if (!lnr_file_exists(path->characters) ||
            refers_to(model_path, path->characters + folder)) {
            return NULL;
        }
        lnr_text_release(path);
        lnr_text_append(path, "%s.%d.data", model_path, number);
    }
    return lnr_out_of_memory();
}

// Saving ------------------------------------------------------------------------------------------

// All that one saving has to free.
typedef struct saving {
    lnr_onnx_output output;
    lnr_arena arena;
    lnr_text data_path;
    lnr_bytes *model_parts, *data_parts;
} saving;

static lnr_status *save_whole(saving *save, const char *path) {
    size_t count;
    save->model_parts = lnr_writer_parts(&save->output.model, &count);
    return save->model_parts ? lnr_file_write(path, save->model_parts, count) : lnr_out_of_memory();
}

static lnr_status *save_split(saving *save, const lnr_graph *graph, const char *path,
                              size_t limit) {
    const char *target;
    LNR_TRY(lnr_path_follow(path, &save->arena, &target));
    LNR_TRY(choose_data_path(target, &save->data_path));
    save->output.location = save->data_path.characters + lnr_path_folder_length(target);
    size_t size = encode(&save->output, graph);
    if (size > limit) {
        return lnr_fail(LNR_UNSUPPORTED,
                        "%s would have %zu bytes without its weights, and the most is %zu", path,
                        size, limit);
    }
    lnr_file_content model = {path}, data = {save->data_path.characters};
    model.parts = save->model_parts = lnr_writer_parts(&save->output.model, &model.count);
    data.parts = save->data_parts = lnr_writer_parts(&save->output.data, &data.count);
    return model.parts && data.parts ? lnr_file_write_pair(model, data) : lnr_out_of_memory();
}

lnr_status *lnr_onnx_write_within(const lnr_graph *graph, const char *path, size_t limit) {
    saving save = {.output.ir_version = lnr_onnx_ir_version(graph)};
    lnr_status *status = encode(&save.output, graph) <= limit
                             ? save_whole(&save, path)
                             : save_split(&save, graph, path, limit);
    lnr_free(save.model_parts);
    lnr_free(save.data_parts);
    lnr_text_release(&save.data_path);
    lnr_arena_release(&save.arena);
    lnr_writer_release(&save.output.model);
    lnr_writer_release(&save.output.data);
    return status;
}

lnr_status *lnr_onnx_write_file(const lnr_graph *graph, const char *path) {
    return lnr_onnx_write_within(graph, path, protobuf_limit);
}
