// Computes once what the graph computes twice, and keeps one of each small constant.
//
//     a = Op<attributes>(x)   b = Op<attributes>(x)   =>   a = Op<attributes>(x)   b = a
//
// Two are the same when their descriptions have the same bytes, so 0 and -0 differ and a NaN equals
// itself. Large constants are not compared, which would mean reading every weight.

#include "base/map.h"
#include "base/memory.h"
#include "passes/rewrites.h"

// Duplicates share their first input. Most values are that for one node at most, which is therefore
// not described until a second comes. That keeps the table small.
typedef struct reader {
    lnr_node *first;
    bool is_listed;
} reader;

typedef struct catalog {
    lnr_map constants, nodes; // By description.
    lnr_arena descriptions;
    reader *readers; // By the id of a value.

    char *draft; // The description being written.
    size_t size, capacity;
    bool exhausted;
} catalog;

static void write_bytes(catalog *seen, const void *bytes, size_t size) {
    if (seen->size + size > seen->capacity) {
        size_t capacity = 2 * (seen->size + size);
        char *larger = lnr_reallocate(seen->draft, capacity);
        if (!larger) {
            seen->exhausted = true;
            return;
        }
        seen->draft = larger;
        seen->capacity = capacity;
    }
    if (size > 0) {
        memcpy(seen->draft + seen->size, bytes, size);
        seen->size += size;
    }
}

static void write_int(catalog *seen, int64_t number) {
    write_bytes(seen, &number, sizeof number);
}

static void write_list(catalog *seen, const void *items, int64_t count, size_t item_size) {
    write_int(seen, count);
    write_bytes(seen, items, (size_t)count * item_size);
}

static void write_strings(catalog *seen, const lnr_string *strings, int64_t count) {
    write_int(seen, count);
    for (int64_t i = 0; i < count; i++) {
        write_list(seen, strings[i].data, (int64_t)strings[i].size, 1);
    }
}

// Each of these returns false for something that is not to be compared.

static bool describe_tensor(catalog *seen, const lnr_view *view) {
    int64_t bytes = lnr_view_bytes(view);
    if (bytes > LNR_SMALL_TENSOR_BYTES) {
        return false;
    }
    write_int(seen, view->dtype);
    write_list(seen, view->shape, view->rank, sizeof *view->shape);
    if (view->dtype == LNR_STRING) {
        write_strings(seen, view->data, lnr_view_count(view));
    } else {
        write_bytes(seen, view->data, (size_t)bytes);
    }
    return true;
}

static bool describe_attribute(catalog *seen, const lnr_attribute *attribute) {
    write_int(seen, attribute ? (int64_t)attribute->kind : -1);
    if (!attribute) {
        return true;
    }
    switch (attribute->kind) {
    case LNR_ATTRIBUTE_FLOAT:
        write_bytes(seen, &attribute->real, sizeof attribute->real);
        return true;
    case LNR_ATTRIBUTE_INT:
        write_int(seen, attribute->integer);
        return true;
    case LNR_ATTRIBUTE_STRING:
        write_bytes(seen, attribute->string, strlen(attribute->string) + 1);
        return true;
    case LNR_ATTRIBUTE_FLOATS:
        write_list(seen, attribute->reals, attribute->count, sizeof *attribute->reals);
        return true;
    case LNR_ATTRIBUTE_INTS:
        write_list(seen, attribute->integers, attribute->count, sizeof *attribute->integers);
        return true;
    case LNR_ATTRIBUTE_STRINGS:
        write_strings(seen, attribute->strings, attribute->count);
        return true;
    case LNR_ATTRIBUTE_TYPE:
        write_list(seen, attribute->type, attribute->count, sizeof *attribute->type);
        return true;
    case LNR_ATTRIBUTE_DIMS:
        write_list(seen, attribute->dims, attribute->count, sizeof *attribute->dims);
        return true;
    case LNR_ATTRIBUTE_TENSOR:
        return describe_tensor(seen, &attribute->tensor->view);
    default:
        return false;
    }
}

static bool describe_node(catalog *seen, const lnr_node *node) {
    if (node->op->flags & LNR_IMPURE) {
        return false;
    }
    write_int(seen, (intptr_t)node->op);
    write_int(seen, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        write_int(seen, (intptr_t)lnr_node_input(node, i));
    }
    write_int(seen, node->output_count);
    for (int i = 0; i < node->output_count; i++) {
        write_bytes(seen, &(bool){node->outputs[i] != NULL}, sizeof(bool));
    }
    // In the row's order, since a file may list them in any.
    for (const lnr_parameter *row = node->op->parameters; row && row->attribute.name; row++) {
        if (!describe_attribute(seen, lnr_node_attribute(node, row->attribute.name))) {
            return false;
        }
    }
    return true;
}

// Gives the first item that had the description in the draft, which may be `item` itself.
static void *first_like(catalog *seen, lnr_map *map, void *item) {
    if (seen->exhausted) {
        return item;
    }
    void *first = lnr_map_get(map, seen->draft, seen->size);
    if (first) {
        return first;
    }
    const void *key = lnr_arena_copy(&seen->descriptions, seen->draft, seen->size, 1);
    seen->exhausted = !key || !lnr_map_put(map, key, seen->size, item);
    return item;
}

static void merge_constant(lnr_editor *editor, catalog *seen, lnr_value *value) {
    seen->size = 0;
    if (value && value->constant && describe_tensor(seen, &value->constant->view)) {
        lnr_value *first = first_like(seen, &seen->constants, value);
        if (first != value) {
            lnr_edit_replace(editor, value, first);
        }
    }
}

static lnr_node *list_node(catalog *seen, lnr_node *node) {
    seen->size = 0;
    return describe_node(seen, node) ? first_like(seen, &seen->nodes, node) : node;
}

static void merge_node(lnr_editor *editor, catalog *seen, lnr_node *node) {
    const lnr_value *input = lnr_node_input(node, 0);
    reader *earlier = input ? &seen->readers[input->id] : NULL;
    if (earlier && !earlier->first) {
        earlier->first = node;
        return;
    }
    if (earlier && !earlier->is_listed) {
        earlier->is_listed = true;
        list_node(seen, earlier->first);
    }
    lnr_node *first = list_node(seen, node);
    // If the model computes either in float32, the one that is left must not be narrowed again.
    first->was_float16 &= node->was_float16;
    for (int i = 0; first != node && !node->removed && i < node->output_count; i++) {
        lnr_edit_replace(editor, node->outputs[i], first->outputs[i]);
    }
}

void lnr_merge_duplicates(lnr_editor *editor) {
    catalog seen = {.readers =
                        lnr_allocate_zeroed((size_t)editor->graph->value_count, sizeof(reader))};
    if (!seen.readers) {
        lnr_edit_check(editor, lnr_out_of_memory());
        return;
    }
    LNR_EACH_NODE (node, editor->graph) {
        for (int i = 0; i < node->input_count; i++) {
            merge_constant(editor, &seen, lnr_node_input(node, i));
        }
        merge_node(editor, &seen, node);
    }
    lnr_edit_check(editor, seen.exhausted ? lnr_out_of_memory() : NULL);
    lnr_map_release(&seen.constants);
    lnr_map_release(&seen.nodes);
    lnr_arena_release(&seen.descriptions);
    lnr_free(seen.readers);
    lnr_free(seen.draft);
}
