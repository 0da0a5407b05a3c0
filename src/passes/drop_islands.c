// Gives the host back each island, a connected group of the device's nodes, whose copies to and
// from the host's nodes would take longer than the host needs to compute it.
//
// Both sides of that are counted in the bytes that a CPU streams in the same time, so neither a
// guess at a free size nor the model's scale matters much. Copies of the graph's own inputs and
// outputs do not count, since the caller can keep those on the device.

#include "base/memory.h"
#include "ops/early.h"
#include "passes/for_device.h"

#define GUESSED_SIZE 16
#define BYTES_PER_FLOP 0.2 // 20 GB/s against 100 GFLOP/s.
#define BYTES_PER_COPIED_BYTE 2.0

// For each node, by its id. Only an island's root has its totals.
typedef struct island {
    int parent;
    bool computes; // It does more than reshape.
    double work, copies;
} island;

static int root_of(island *islands, int id) {
    while (islands[id].parent != id) {
        id = islands[id].parent = islands[islands[id].parent].parent;
    }
    return id;
}

// It always fits.
static lnr_view guess_view(const lnr_value *value) {
    const lnr_type *type = &value->type;
    lnr_view view = {NULL, type->dtype, type->rank == LNR_UNKNOWN_RANK ? 2 : type->rank};
    for (int axis = 0; axis < LNR_MAX_RANK; axis++) {
        bool known = axis < type->rank && lnr_dim_is_int(type->shape[axis]);
        view.shape[axis] = known ? type->shape[axis].value : GUESSED_SIZE;
    }
    for (int axis = 0; !lnr_view_fits(&view); axis++) {
        view.shape[axis] = 1;
    }
    return view;
}

static double guess_bytes(const lnr_value *value) {
    lnr_view view = value ? guess_view(value) : (lnr_view){0};
    return (double)lnr_view_bytes(&view);
}

static double guess_work(const lnr_node *node) {
    if (node->op->flags & LNR_RESHAPES) {
        return 0;
    }
    double bytes = 0;
    for (int i = 0; i < node->input_count; i++) {
        bytes += lnr_node_reads(node, i) ? guess_bytes(lnr_node_input(node, i)) : 0;
    }
    for (int i = 0; i < node->output_count; i++) {
        bytes += guess_bytes(node->outputs[i]);
    }
    const lnr_value *values[] = {lnr_node_input(node, 0), lnr_node_input(node, 1),
                                 lnr_node_output(node, 0)};
    lnr_view views[LNR_COUNT(values)] = {0};
    for (size_t i = 0; i < LNR_COUNT(values); i++) {
        views[i] = values[i] ? guess_view(values[i]) : views[i];
    }
    const lnr_view *inputs[] = {&views[0], &views[1]}, *outputs[] = {&views[2]};
    // One operation for each element hides behind the streaming.
    double flops = lnr_node_flops(node, inputs, outputs) - (double)lnr_view_count(outputs[0]);
    return bytes + BYTES_PER_FLOP * (flops > 0 ? flops : 0);
}

static bool is_read_by_fallback(const lnr_value *value) {
    LNR_EACH_USE (use, value) {
        if (use->node && use->node->falls_back &&
            lnr_node_reads(use->node, (int)(use - use->node->inputs))) {
            return true;
        }
    }
    return false;
}

// `counted` holds for each value the island, from 1, that last paid for its upload.
static void add_node(island *islands, int *counted, const lnr_node *node) {
    int root = root_of(islands, node->id);
    islands[root].computes |= !(node->op->flags & LNR_RESHAPES);
    islands[root].work += guess_work(node);
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (lnr_node_reads_on_device(node, i) && input->producer && input->producer->falls_back &&
            counted[input->id] != root + 1) {
            counted[input->id] = root + 1;
            islands[root].copies += guess_bytes(input);
        }
    }
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i] && is_read_by_fallback(node->outputs[i])) {
            islands[root].copies += guess_bytes(node->outputs[i]);
        }
    }
}

static void measure(const lnr_graph *graph, island *islands, int *counted) {
    LNR_EACH_NODE (node, graph) {
        islands[node->id].parent = node->id;
        for (int i = 0; i < node->input_count; i++) {
            const lnr_value *input = lnr_node_input(node, i);
            if (lnr_node_reads_on_device(node, i) && lnr_value_is_on_device(input)) {
                int root = root_of(islands, input->producer->id);
                islands[root_of(islands, node->id)].parent = root;
            }
        }
    }
    LNR_EACH_NODE (node, graph) {
        if (node->on_device) {
            add_node(islands, counted, node);
        }
    }
}

static void drop(const lnr_graph *graph, island *islands) {
    LNR_EACH_NODE (node, graph) {
        const island *whole = &islands[root_of(islands, node->id)];
        bool loses = whole->copies > 0 && whole->work <= BYTES_PER_COPIED_BYTE * whole->copies;
        if (node->on_device && (loses || !whole->computes)) {
            node->on_device = false;
            if (!(node->op->flags & LNR_RESHAPES)) {
                node->falls_back = true;
                node->placement = "its copies would cost more than the device saves";
            }
        }
    }
}

void lnr_drop_islands(lnr_editor *editor) {
    const lnr_graph *graph = editor->graph;
    island *islands = lnr_allocate_zeroed((size_t)graph->node_count, sizeof *islands);
    int *counted = lnr_allocate_zeroed((size_t)graph->value_count, sizeof *counted);
    if (lnr_edit_check(editor, islands && counted ? NULL : lnr_out_of_memory())) {
        measure(graph, islands, counted);
        drop(graph, islands);
    }
    lnr_free(islands);
    lnr_free(counted);
}
