// Takes a graph as it was read to one whose nodes are in their newest forms, and whose values have
// their types.

#include "base/map.h"
#include "ops/expand.h"
#include "ops/legacy.h"
#include "passes/rewrites.h"

static lnr_status *check_dtype(const char *role, const char *name, lnr_dtype dtype) {
    if (lnr_dtype_size(dtype) > 0) {
        return NULL;
    }
    if (dtype == LNR_UNKNOWN_DTYPE) {
        return lnr_fail(LNR_UNSUPPORTED, "%s \"%s\" is not a tensor with a declared element type",
                        role, name);
    }
    return lnr_fail(LNR_UNSUPPORTED,
                    "%s \"%s\" has the unsupported element type %s (number %d in ONNX)", role, name,
                    lnr_dtype_name(dtype), (int)dtype);
}

static lnr_status *check_constant(const lnr_value *value) {
    return value && value->constant ? check_dtype("constant", value->name, value->type.dtype)
                                    : NULL;
}

// Ports -------------------------------------------------------------------------------------------

// `names` leads from each symbol to the name of its size, where it has one.
static lnr_status *import_input(lnr_graph *graph, lnr_port *port, lnr_map *names) {
    LNR_TRY(check_dtype("input", port->name, port->dtype));
    lnr_type *type = &port->input->type;
    *type = (lnr_type){port->dtype, port->rank, .contents = port->contents};
    for (int axis = 0; axis < port->rank; axis++) {
        lnr_dim *size = &type->shape[axis];
        if (port->sizes[axis] >= 0) {
            *size = lnr_dim_of(port->sizes[axis]);
            continue;
        }
        const char **name = &port->size_names[axis];
        lnr_phrase place = {0};
        lnr_phrase_append(&place, "%s[%d]", port->name, axis);
        const char *label =
            *name ? *name : lnr_arena_string(&graph->arena, place.text, strlen(place.text));
        *size = lnr_dim_symbol(graph->dims, label ? label : "");
        if (*name && !lnr_map_put(names, size, sizeof *size, name)) {
            return lnr_out_of_memory();
        }
    }
    return NULL;
}

// What the file says of an output's sizes is only a hint: it is completed, and never checked.
static void complete_sizes(lnr_port *port, const lnr_type *type, const lnr_map *names) {
    if (port->rank == LNR_UNKNOWN_RANK) {
        port->rank = type->rank;
        for (int axis = 0; axis < port->rank; axis++) {
            port->sizes[axis] = -1;
        }
    }
    for (int axis = 0; port->rank == type->rank && axis < port->rank; axis++) {
        const lnr_dim *size = &type->shape[axis];
        const char **name = lnr_map_get(names, size, sizeof *size);
        if (port->sizes[axis] >= 0) {
            continue;
        }
        if (lnr_dim_is_int(*size)) {
            port->sizes[axis] = size->value;
            port->size_names[axis] = NULL;
        } else if (name && !port->size_names[axis]) {
            port->size_names[axis] = *name;
        }
    }
}

static lnr_status *import_output(lnr_port *port, const lnr_map *names) {
    const lnr_value *value = port->output.value;
    LNR_TRY(check_constant(value));
    if (port->dtype != LNR_UNKNOWN_DTYPE && port->dtype != value->type.dtype) {
        return lnr_fail(LNR_INVALID_GRAPH,
                        "output \"%s\" is declared as %s, but the graph computes it as %s",
                        port->name, lnr_dtype_name(port->dtype), lnr_dtype_name(value->type.dtype));
    }
    port->dtype = value->type.dtype;
    port->contents = value->type.contents;
    complete_sizes(port, &value->type, names);
    return NULL;
}

// Nodes -------------------------------------------------------------------------------------------

static lnr_status *upgrade(lnr_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        LNR_TRY(check_constant(lnr_node_input(node, i)));
    }
    LNR_TRY(lnr_node_leave_legacy(node, lnr_node_opset(node)));
    const lnr_op *op = lnr_node_find_op(node);
    return op->upgrade ? op->upgrade(node, lnr_node_opset(node)) : NULL;
}

static lnr_node *first_after(const lnr_graph *graph, const lnr_node *previous) {
    return previous ? lnr_node_following(previous) : graph->first;
}

lnr_status *lnr_node_upgrade(lnr_node *node) {
    const lnr_node *previous = node->previous, *end = node->next;
    LNR_TRY(lnr_node_blame(node, upgrade(node)));
    for (node = first_after(node->graph, previous); node != end; node = node->next) {
        node->upgraded = true;
    }
    return NULL;
}

static void expand(lnr_editor *editor, lnr_node *node) {
    if (node->op->expand && !editor->for_saving && lnr_edit_check(editor, lnr_node_expand(node)) &&
        !node->outputs[0]) {
        lnr_edit_remove_if_unused(editor, node);
    }
}

// Takes a node one step on, and gives the node to go on with. An upgrade, an expansion or a known
// branch may leave any number of nodes in the place of the one.
static lnr_node *import_node(lnr_editor *editor, lnr_node *node, lnr_rewrite *simplify) {
    lnr_node *previous = node->previous, *next = node->next;
    if (!node->upgraded) {
        lnr_edit_check(editor, lnr_node_upgrade(node));
        return first_after(editor->graph, previous);
    }
    node->op = lnr_node_find_op(node);
    if (node->op && node->op->flags & LNR_CONTROL) {
        lnr_import_subgraphs(editor, node);
    }
    if (!node->removed && !editor->status && lnr_edit_check(editor, lnr_node_infer(node))) {
        expand(editor, node);
    }
    if (node->removed) {
        return first_after(editor->graph, previous);
    }
    if (simplify && !editor->status) {
        simplify(editor, node);
    }
    return next;
}

void lnr_import(lnr_editor *editor, lnr_rewrite *simplify) {
    lnr_graph *graph = editor->graph;
    lnr_map names = {0};
    for (int i = 0; i < graph->input_count && !editor->status; i++) {
        lnr_edit_check(editor, import_input(graph, &graph->inputs[i], &names));
    }
    for (lnr_node *node = graph->first; node && !editor->status;) {
        node = import_node(editor, node, simplify);
    }
    for (int i = 0; i < graph->output_count && !editor->status; i++) {
        lnr_edit_check(editor, import_output(&graph->outputs[i], &names));
    }
    lnr_map_release(&names);
}
