// Copies each value that is read on the other side, once.
//
//     y = host(device(x))   =>   y = host(lanner.Download(device(lanner.Upload(x))))
//
// Uploads come as early as they can and downloads as late, which leaves the device's kernels in
// long stretches that can be replayed as one. Constants are uploaded at load instead.

#include "base/memory.h"
#include "ops/early.h"
#include "passes/for_device.h"

// Moves to the front the early nodes that need only the graph's inputs and constants, so that what
// they give can be uploaded there. Gives the first node after them.
static lnr_node *hoist_early(lnr_graph *graph, bool *hoisted) {
    lnr_node *rest = NULL;
    for (lnr_node *node = graph->first, *next; node; node = next) {
        next = node->next;
        bool can = node->is_early;
        for (int i = 0; i < node->input_count; i++) {
            const lnr_value *input = lnr_node_input(node, i);
            can &= !input || !input->producer || hoisted[input->producer->id];
        }
        hoisted[node->id] = can;
        if (can && rest) {
            lnr_node_move(node, rest);
        }
        rest = rest || can ? rest : node;
    }
    return rest;
}

static lnr_value *add_copy(lnr_editor *editor, lnr_node *before, lnr_value *value) {
    bool uploads = !lnr_value_is_on_device(value);
    const char *op_name = uploads ? "lanner.Upload" : "lanner.Download";
    lnr_node *node = lnr_graph_add_node(editor->graph, before, op_name, 1, 1);
    lnr_value *copy = lnr_graph_add_value(editor->graph, value->name);
    if (!lnr_edit_check(editor, NULL)) {
        return NULL;
    }
    lnr_node_set_input(node, 0, value);
    lnr_node_set_output(node, 0, copy);
    copy->type = value->type;
    node->op = lnr_op_find(op_name);
    node->name = value->name;
    node->origin = op_name;
    node->on_device = uploads;
    node->placement = uploads ? "the device reads a value of the host's"
                              : "the host reads a value of the device's";
    return copy;
}

// `copies` holds each value's copy, by its id, once there is one.
static void read_copy(lnr_editor *editor, lnr_value **copies, lnr_use *use, lnr_node *before) {
    lnr_value **copy = &copies[use->value->id];
    *copy = *copy ? *copy : add_copy(editor, before, use->value);
    if (*copy) {
        lnr_use_set(use, *copy);
    }
}

static void insert(lnr_editor *editor, lnr_value **copies, bool *hoisted) {
    lnr_graph *graph = editor->graph;
    lnr_node *rest = hoist_early(graph, hoisted);
    LNR_EACH_NODE (node, graph) {
        for (int i = 0; i < node->input_count; i++) {
            const lnr_value *input = lnr_node_input(node, i);
            if (!lnr_node_reads(node, i) || input->constant ||
                lnr_node_reads_on_device(node, i) == lnr_value_is_on_device(input)) {
                continue;
            }
            const lnr_node *producer = input->producer;
            lnr_node *before = lnr_value_is_on_device(input)        ? node
                               : !producer || hoisted[producer->id] ? rest
                                                                    : producer->next;
            read_copy(editor, copies, &node->inputs[i], before);
        }
    }
    for (int i = 0; i < graph->output_count; i++) {
        if (lnr_value_is_on_device(graph->outputs[i].output.value)) {
            read_copy(editor, copies, &graph->outputs[i].output, NULL);
        }
    }
}

void lnr_insert_copies(lnr_editor *editor) {
    const lnr_graph *graph = editor->graph;
    lnr_value **copies = lnr_allocate_zeroed((size_t)graph->value_count, sizeof(lnr_value *));
    bool *hoisted = lnr_allocate_zeroed((size_t)graph->node_count, sizeof *hoisted);
    if (lnr_edit_check(editor, copies && hoisted ? NULL : lnr_out_of_memory())) {
        insert(editor, copies, hoisted);
    }
    lnr_free((void *)copies);
    lnr_free(hoisted);
}
