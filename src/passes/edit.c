// Adds and removes nodes for the rewrites.

#include "passes/edit.h"

#include "base/memory.h"
#include "passes/match.h"
#include "passes/rewrites.h"

bool lnr_edit_check(lnr_editor *editor, lnr_status *status) {
    // Running out of memory comes first, since it leaves a graph that causes other complaints.
    if (!editor->status) {
        editor->status = lnr_graph_status(editor->graph);
    }
    if (editor->status) {
        lnr_status_free(status);
    } else {
        editor->status = status;
    }
    return !editor->status;
}

lnr_status *lnr_edit_close(lnr_editor *editor) {
    lnr_edit_check(editor, NULL);
    lnr_free(editor->doomed);
    return editor->status;
}

// Adding ------------------------------------------------------------------------------------------

lnr_node *lnr_edit_start(lnr_editor *editor, lnr_node *before, const char *op_name,
                         lnr_value *first, lnr_value *second) {
    int input_count = second ? 2 : first != NULL;
    lnr_node *node = lnr_graph_add_node(editor->graph, before, op_name, input_count, 1);
    if (first) {
        lnr_node_set_input(node, 0, first);
    }
    if (second) {
        lnr_node_set_input(node, 1, second);
    }
    lnr_node_set_output(node, 0, lnr_graph_add_value(editor->graph, lnr_node_name(before)));
    return lnr_edit_check(editor, NULL) ? node : NULL;
}

lnr_node *lnr_edit_start_copy(lnr_editor *editor, lnr_node *before, const char *op_name,
                              const lnr_node *original, int output_count) {
    lnr_graph *graph = editor->graph;
    lnr_node *node =
        lnr_graph_add_node(graph, before, op_name, original->input_count, output_count);
    if (!lnr_edit_check(editor, NULL)) {
        return NULL;
    }
    node->name = lnr_node_name(original);
    node->origin = original->origin;
    node->was_float16 = original->was_float16;
    for (int i = 0; i < original->input_count; i++) {
        lnr_node_set_input(node, i, lnr_node_input(original, i));
    }
    for (int i = 0; i < original->attribute_count; i++) {
        lnr_node_set_attribute(node, original->attributes[i]);
    }
    for (int i = 0; i < output_count; i++) {
        const lnr_value *output = original->outputs[i];
        lnr_node_set_output(node, i, lnr_graph_add_value(graph, output ? output->name : ""));
    }
    return lnr_edit_check(editor, NULL) ? node : NULL;
}

static bool infer(lnr_editor *editor, lnr_node *node) {
    return lnr_edit_check(editor, NULL) && node && lnr_edit_check(editor, lnr_node_infer(node));
}

lnr_value *lnr_edit_finish(lnr_editor *editor, lnr_node *node) {
    if (!infer(editor, node)) {
        return NULL;
    }
    lnr_value *output = node->outputs[0];
    lnr_fold_node(editor, node);
    return lnr_edit_check(editor, NULL) ? output : NULL;
}

lnr_value *lnr_edit_apply(lnr_editor *editor, lnr_node *before, const char *op_name,
                          lnr_value *first, lnr_value *second) {
    return lnr_edit_finish(editor, lnr_edit_start(editor, before, op_name, first, second));
}

lnr_value *lnr_edit_cast(lnr_editor *editor, lnr_node *before, lnr_value *value, lnr_dtype dtype) {
    if (!value || value->type.dtype == dtype) {
        return value;
    }
    lnr_node *cast = lnr_edit_start(editor, before, "Cast", value, NULL);
    lnr_node_set_int(cast, "to", dtype);
    return lnr_edit_finish(editor, cast);
}

lnr_value *lnr_edit_ints(lnr_editor *editor, const int64_t *items, int64_t count) {
    return lnr_graph_add_constant(editor->graph, LNR_INT64, 1, &count, items);
}

// Makes `value` a constant with unspecified elements, and gives those.
static void *allocate(lnr_editor *editor, lnr_value *value, lnr_dtype dtype, int rank,
                      const int64_t *shape) {
    lnr_tensor *tensor = lnr_graph_add_tensor(editor->graph);
    if (!lnr_edit_check(editor, NULL) ||
        !lnr_edit_check(editor, lnr_tensor_describe(tensor, dtype, rank, shape)) ||
        !lnr_edit_check(editor, lnr_tensor_allocate(tensor))) {
        return NULL;
    }
    lnr_value_set_constant(value, tensor);
    return tensor->view.data;
}

lnr_value *lnr_edit_constant(lnr_editor *editor, lnr_dtype dtype, int rank, const int64_t *shape,
                             void **elements) {
    lnr_value *value = lnr_graph_add_value(editor->graph, "");
    *elements = allocate(editor, value, dtype, rank, shape);
    return *elements ? value : NULL;
}

lnr_value *lnr_edit_floats(lnr_editor *editor, int rank, const int64_t *shape, float **elements) {
    void *data;
    lnr_value *value = lnr_edit_constant(editor, LNR_FLOAT32, rank, shape, &data);
    *elements = data;
    return value;
}

void lnr_edit_define(lnr_editor *editor, lnr_node *before, lnr_value *value,
                     const lnr_dim *elements) {
    lnr_view view;
    if (!value || !lnr_type_to_view(&value->type, &view)) {
        return;
    }
    int64_t count = lnr_view_count(&view);
    bool integers = true;
    for (int64_t i = 0; i < count; i++) {
        integers = integers && lnr_dim_is_int(elements[i]);
    }
    if (integers) {
        void *data = allocate(editor, value, view.dtype, view.rank, view.shape);
        for (int64_t i = 0; data && i < count; i++) {
            lnr_store_int(view.dtype, data, i, elements[i].value);
        }
        return;
    }
    lnr_graph *graph = editor->graph;
    lnr_node *node = lnr_graph_add_node(graph, before, "lanner.Dims", 0, 1);
    const lnr_dim *dims = lnr_arena_copy(&graph->arena, elements, count, sizeof *elements);
    lnr_node_set_attribute(node, (lnr_attribute){"dims", LNR_ATTRIBUTE_DIMS, count, .dims = dims});
    lnr_node_set_int(node, "dtype", view.dtype);
    lnr_node_set_ints(node, "shape", view.shape, view.rank);
    lnr_node_set_output(node, 0, value);
    infer(editor, node);
}

lnr_value *lnr_edit_reshape(lnr_editor *editor, lnr_node *before, lnr_value *value,
                            const lnr_type *target) {
    if (!value || lnr_type_same_shape(&value->type, target)) {
        return value;
    }
    lnr_value *shape = lnr_graph_add_value(editor->graph, "shape");
    if (!shape) {
        return NULL;
    }
    shape->type = (lnr_type){LNR_INT64, 1, .shape = {lnr_dim_of(target->rank)}};
    lnr_edit_define(editor, before, shape, target->shape);

    lnr_node *node = lnr_edit_start(editor, before, "Reshape", value, shape);
    lnr_node_set_int(node, "allowzero", 1);
    lnr_value *reshaped = lnr_edit_finish(editor, node);
    if (reshaped && !reshaped->constant) {
        // The rule cannot always prove that an expression is not the -1 that asks it to choose.
        memcpy(reshaped->type.shape, target->shape, sizeof target->shape);
    }
    return reshaped;
}

// Removing ----------------------------------------------------------------------------------------

static void doom(lnr_editor *editor, lnr_node *node) {
    if (editor->doomed_count == editor->doomed_capacity) {
        size_t capacity = 2 * editor->doomed_capacity + 16;
        lnr_node **larger = lnr_reallocate(editor->doomed, capacity * sizeof(lnr_node *));
        if (!larger) {
            lnr_edit_check(editor, lnr_out_of_memory());
            return;
        }
        editor->doomed = larger;
        editor->doomed_capacity = capacity;
    }
    editor->doomed[editor->doomed_count++] = node;
}

// For a value that has just lost a use.
static void release(lnr_editor *editor, lnr_value *value) {
    if (!value || value->use_count > 0) {
        return;
    }
    if (value->constant) {
        lnr_tensor_drop(value->constant);
        value->type.data = NULL;
    } else if (value->producer && !lnr_uses_outputs_from(value->producer, 0)) {
        doom(editor, value->producer);
    }
}

// A list in place of recursion, because a dead chain can be as long as the graph.
static void remove_doomed(lnr_editor *editor) {
    while (editor->doomed_count > 0) {
        lnr_node *node = editor->doomed[--editor->doomed_count];
        for (int i = 0; i < node->input_count; i++) {
            lnr_value *input = node->inputs[i].value;
            lnr_use_set(&node->inputs[i], NULL);
            release(editor, input);
        }
        lnr_node_remove(node);
    }
}

static void change_input(lnr_editor *editor, lnr_node *node, int index, lnr_value *value) {
    lnr_value *old = lnr_node_input(node, index);
    lnr_node_set_input(node, index, value);
    release(editor, old);
    remove_doomed(editor);
}

void lnr_edit_set_input(lnr_editor *editor, lnr_node *node, int index, lnr_value *value) {
    if (node && value) {
        change_input(editor, node, index, value);
    }
}

void lnr_edit_clear_input(lnr_editor *editor, lnr_node *node, int index) {
    if (node) {
        change_input(editor, node, index, NULL);
    }
}

void lnr_edit_replace(lnr_editor *editor, lnr_value *old, lnr_value *replacement) {
    if (!old || !replacement) {
        return;
    }
    // Later nodes were inferred from the old sizes, and an unknown size equals only itself.
    if (replacement->producer && replacement->use_count == 0 &&
        replacement->type.rank == old->type.rank) {
        memcpy(replacement->type.shape, old->type.shape, sizeof old->type.shape);
        replacement->name = old->name;
    }
    lnr_value_replace(old, replacement);
    release(editor, old);
    remove_doomed(editor);
}

void lnr_edit_absorb(lnr_editor *editor, lnr_node *node, lnr_node *user) {
    if (infer(editor, node)) {
        node->outputs[0]->type = user->outputs[0]->type;
        lnr_edit_replace(editor, user->outputs[0], node->outputs[0]);
    }
}

void lnr_edit_remove_if_unused(lnr_editor *editor, lnr_node *node) {
    if (node && !node->removed && !lnr_uses_outputs_from(node, 0)) {
        doom(editor, node);
        remove_doomed(editor);
    }
}
