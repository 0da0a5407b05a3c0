// Takes a caller's attributes into a graph, in the kinds that the operator asks for.

#include "builder/builder.h"
#include "ir/copy.h"

static bool is_list(lnr_attribute_kind kind) {
    return kind == LNR_ATTRIBUTE_FLOATS || kind == LNR_ATTRIBUTE_INTS || kind == LNR_ATTRIBUTE_DIMS;
}

static bool is_integral(lnr_attribute_kind kind) {
    return kind == LNR_ATTRIBUTE_INT || kind == LNR_ATTRIBUTE_INTS;
}

static bool has_value(const lnr_attribute *given) {
    if (given->kind == LNR_ATTRIBUTE_STRING || given->kind == LNR_ATTRIBUTE_TENSOR) {
        return given->string != NULL;
    }
    bool has_items = is_list(given->kind) || given->kind == LNR_ATTRIBUTE_STRINGS ||
                     given->kind == LNR_ATTRIBUTE_TYPE;
    bool whole = !has_items || given->count == 0 || (given->count > 0 && given->string);
    for (int64_t i = 0; whole && given->kind == LNR_ATTRIBUTE_STRINGS && i < given->count; i++) {
        whole = given->strings[i].data || given->strings[i].size == 0;
    }
    return whole;
}

// Containers, each map with the type of its keys, and then the type of a tensor.
static bool is_whole_type(const lnr_dtype *parts, int64_t count) {
    int64_t next = 0;
    while (next < count && lnr_dtype_in(parts[next], LNR_CONTAINERS)) {
        if (parts[next++] == LNR_MAP && next < count &&
            !lnr_dtype_in(parts[next++], LNR_INTEGERS | LNR_ONLY(LNR_STRING))) {
            return false;
        }
    }
    return next == count - 1 && lnr_dtype_in(parts[next], LNR_ANY_DTYPE) &&
           next <= (int64_t)LNR_COUNT((lnr_contents){0}.dtypes);
}

static lnr_status *check_given(const lnr_graph *graph, const lnr_attribute *given) {
    if (!has_value(given)) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "the attribute \"%s\" has no value", given->name);
    }
    if (given->kind == LNR_ATTRIBUTE_TYPE && !is_whole_type(given->type, given->count)) {
        return lnr_refuse("the attribute \"%s\" must list the parts of a type from the outside in, "
                          "and end in an element type",
                          given->name);
    }
    LNR_TRY(given->kind == LNR_ATTRIBUTE_TENSOR ? lnr_tensor_check_on_host(given->tensor) : NULL);
    if (given->kind == LNR_ATTRIBUTE_TENSOR &&
        lnr_dtype_in(given->tensor->view.dtype, LNR_CONTAINERS)) {
        return lnr_refuse("the attribute \"%s\" is a %s, but must be a tensor", given->name,
                          lnr_dtype_name(given->tensor->view.dtype));
    }
    if (given->kind == LNR_ATTRIBUTE_GRAPH || given->kind == LNR_ATTRIBUTE_OTHER) {
        return lnr_refuse("the attribute \"%s\" is of a kind that cannot be built", given->name);
    }
    for (int64_t i = 0; given->kind == LNR_ATTRIBUTE_DIMS && i < given->count; i++) {
        if (!lnr_dim_belongs_to(given->dims[i], graph->dims)) {
            return lnr_refuse("the attribute \"%s\" holds %s, which is a size of another graph",
                              given->name, lnr_dim_phrase(given->dims[i]).text);
        }
    }
    return NULL;
}

// Whether nothing is lost by taking `given` as a list of another kind.
static bool converts_to_list(const lnr_attribute *given, lnr_attribute_kind wanted) {
    if (given->kind == LNR_ATTRIBUTE_DIMS && wanted == LNR_ATTRIBUTE_INTS) {
        bool integers = true;
        for (int64_t i = 0; i < given->count; i++) {
            integers &= lnr_dim_is_int(given->dims[i]);
        }
        return integers;
    }
    return is_list(wanted) &&
           (is_integral(given->kind) || (is_list(given->kind) && given->count == 0) ||
            (given->kind == LNR_ATTRIBUTE_FLOAT && wanted == LNR_ATTRIBUTE_FLOATS));
}

static lnr_attribute as_list(lnr_arena *arena, const lnr_attribute *given,
                             lnr_attribute_kind wanted) {
    lnr_attribute list = {given->name, wanted, is_list(given->kind) ? given->count : 1};
    void *items = LNR_ARENA_NEW(arena, lnr_dim, (size_t)list.count); // The largest kind of item.
    list.dims = items;
    for (int64_t i = 0; items && i < list.count; i++) {
        int64_t integer = given->kind == LNR_ATTRIBUTE_INTS   ? given->integers[i]
                          : given->kind == LNR_ATTRIBUTE_DIMS ? given->dims[i].value
                          : given->kind == LNR_ATTRIBUTE_INT  ? given->integer
                                                              : 0;
        if (wanted == LNR_ATTRIBUTE_FLOATS) {
            ((float *)items)[i] = given->kind == LNR_ATTRIBUTE_FLOAT ? given->real : (float)integer;
        } else if (wanted == LNR_ATTRIBUTE_INTS) {
            ((int64_t *)items)[i] = integer;
        } else {
            ((lnr_dim *)items)[i] = lnr_dim_of(integer);
        }
    }
    return list;
}

// What does not convert is left as it is, for the operator's check to refuse.
static lnr_attribute convert(lnr_arena *arena, const lnr_attribute *given,
                             lnr_attribute_kind wanted) {
    if (given->kind == LNR_ATTRIBUTE_INT && wanted == LNR_ATTRIBUTE_FLOAT) {
        return (lnr_attribute){given->name, wanted, .real = (float)given->integer};
    }
    if (given->kind == LNR_ATTRIBUTE_STRING && wanted == LNR_ATTRIBUTE_STRINGS) {
        lnr_string only = {given->string, strlen(given->string)};
        return (lnr_attribute){given->name, wanted, 1,
                               .strings = lnr_arena_copy(arena, &only, 1, sizeof only)};
    }
    if (is_list(given->kind) && given->count == 0 && wanted == LNR_ATTRIBUTE_STRINGS) {
        return (lnr_attribute){given->name, wanted};
    }
    return given->kind != wanted && converts_to_list(given, wanted) ? as_list(arena, given, wanted)
                                                                    : *given;
}

lnr_status *lnr_node_take_attributes(lnr_node *node, const lnr_op *op,
                                     const lnr_attribute *attributes) {
    lnr_graph *graph = node->graph;
    for (const lnr_attribute *given = attributes; given && given->name; given++) {
        const lnr_parameter *parameter = lnr_op_parameter(op, given->name);
        if (!parameter) {
            return lnr_refuse("the operator has no attribute \"%s\"", given->name);
        }
        if (lnr_node_attribute(node, given->name)) {
            return lnr_refuse("the attribute \"%s\" is given twice", given->name);
        }
        LNR_TRY(check_given(graph, given));
        lnr_attribute taken = convert(&graph->arena, given, parameter->attribute.kind);
        LNR_TRY(lnr_graph_status(graph));
        LNR_TRY(lnr_attribute_copy(graph, &taken));
        LNR_TRY(taken.kind == LNR_ATTRIBUTE_TENSOR ? lnr_tensor_own(taken.tensor) : NULL);
        lnr_node_set_attribute(node, taken);
    }
    return lnr_graph_status(graph);
}
