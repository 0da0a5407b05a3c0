// Reads and edits a node's short list of attributes.

#include "ir/attribute.h"

#include "ir/graph.h"

static lnr_attribute *find(const lnr_node *node, const char *name) {
    for (int i = 0; i < node->attribute_count; i++) {
        // Shape rules ask on every change of shape, and the first letter settles most comparisons.
        const char *candidate = node->attributes[i].name;
        if (candidate[0] == name[0] && strcmp(candidate, name) == 0) {
            return &node->attributes[i];
        }
    }
    return NULL;
}

const lnr_attribute *lnr_node_attribute(const lnr_node *node, const char *name) {
    return find(node, name);
}

// Gives one that is all zeros in the place of none.
static const lnr_attribute *find_of_kind(const lnr_node *node, const char *name,
                                         lnr_attribute_kind kind) {
    static const lnr_attribute nothing;
    const lnr_attribute *found = find(node, name);
    return found && found->kind == kind ? found : &nothing;
}

int64_t lnr_node_int(const lnr_node *node, const char *name) {
    return find_of_kind(node, name, LNR_ATTRIBUTE_INT)->integer;
}

float lnr_node_float(const lnr_node *node, const char *name) {
    return find_of_kind(node, name, LNR_ATTRIBUTE_FLOAT)->real;
}

const char *lnr_node_string(const lnr_node *node, const char *name) {
    const char *string = find_of_kind(node, name, LNR_ATTRIBUTE_STRING)->string;
    return string ? string : "";
}

lnr_ints lnr_node_ints(const lnr_node *node, const char *name) {
    const lnr_attribute *found = find_of_kind(node, name, LNR_ATTRIBUTE_INTS);
    return (lnr_ints){found->integers, found->count};
}

lnr_floats lnr_node_floats(const lnr_node *node, const char *name) {
    const lnr_attribute *found = find_of_kind(node, name, LNR_ATTRIBUTE_FLOATS);
    return (lnr_floats){found->reals, found->count};
}

lnr_strings lnr_node_strings(const lnr_node *node, const char *name) {
    const lnr_attribute *found = find_of_kind(node, name, LNR_ATTRIBUTE_STRINGS);
    return (lnr_strings){found->strings, found->count};
}

lnr_tensor *lnr_node_tensor(const lnr_node *node, const char *name) {
    return find_of_kind(node, name, LNR_ATTRIBUTE_TENSOR)->tensor;
}

lnr_graph *lnr_node_subgraph(const lnr_node *node, const char *name) {
    return find_of_kind(node, name, LNR_ATTRIBUTE_GRAPH)->graph;
}

lnr_dtype lnr_attribute_type(const lnr_attribute *attribute, lnr_contents *contents) {
    *contents = (lnr_contents){0};
    for (int64_t i = 1; i < attribute->count && i <= (int64_t)LNR_COUNT(contents->dtypes); i++) {
        contents->dtypes[i - 1] = attribute->type[i];
    }
    return attribute->count ? attribute->type[0] : LNR_UNKNOWN_DTYPE;
}

void lnr_node_set_attribute(lnr_node *node, lnr_attribute attribute) {
    if (!node) {
        return;
    }
    lnr_attribute *slot = find(node, attribute.name);
    if (!slot) {
        int count = node->attribute_count;
        lnr_attribute *longer = LNR_ARENA_NEW(&node->graph->arena, lnr_attribute, count + 1);
        if (!longer) {
            return;
        }
        for (int i = 0; i < count; i++) {
            longer[i] = node->attributes[i];
        }
        node->attributes = longer;
        slot = &longer[node->attribute_count++];
    }
    *slot = attribute;
}

void lnr_node_set_int(lnr_node *node, const char *name, int64_t value) {
    lnr_node_set_attribute(node, (lnr_attribute){name, LNR_ATTRIBUTE_INT, .integer = value});
}

void lnr_node_set_float(lnr_node *node, const char *name, float value) {
    lnr_node_set_attribute(node, (lnr_attribute){name, LNR_ATTRIBUTE_FLOAT, .real = value});
}

void lnr_node_set_string(lnr_node *node, const char *name, const char *value) {
    lnr_node_set_attribute(node, (lnr_attribute){name, LNR_ATTRIBUTE_STRING, .string = value});
}

void lnr_node_set_ints(lnr_node *node, const char *name, const int64_t *items, int64_t count) {
    const int64_t *copy =
        node ? lnr_arena_copy(&node->graph->arena, items, (size_t)count, sizeof *items) : NULL;
    if (copy) {
        lnr_node_set_attribute(node,
                               (lnr_attribute){name, LNR_ATTRIBUTE_INTS, count, .integers = copy});
    }
}

void lnr_node_remove_attribute(lnr_node *node, const char *name) {
    lnr_attribute *found = node ? find(node, name) : NULL;
    if (found) {
        const lnr_attribute *last = &node->attributes[--node->attribute_count];
        memmove(found, found + 1, (size_t)(last - found) * sizeof *found);
    }
}
