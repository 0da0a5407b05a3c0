// Gives a graph its inputs and outputs.

#include "builder/builder.h"

void lnr_port_describe(lnr_graph *graph, lnr_port *port, const lnr_type *type) {
    port->dtype = type->dtype;
    port->contents = type->contents;
    port->rank = type->rank;
    for (int axis = 0; axis < type->rank; axis++) {
        lnr_dim size = type->shape[axis];
        port->sizes[axis] = lnr_dim_is_int(size) ? size.value : -1;
        port->size_names[axis] = NULL;
        if (!lnr_dim_is_int(size) && lnr_dim_is_known(size)) {
            size_t capacity = lnr_dim_format(size, NULL, 0) + 1;
            char *name = LNR_ARENA_NEW(&graph->arena, char, capacity);
            lnr_dim_format(size, name, name ? capacity : 0);
            port->size_names[axis] = name;
        }
    }
}

// Some exporters give every free size one of these names, and mean nothing by it.
static bool is_placeholder(const char *name) {
    return !name || strcmp(name, "?") == 0 || strcmp(name, "-1") == 0 || strcmp(name, "None") == 0;
}

lnr_type lnr_port_type(lnr_graph *graph, const lnr_port *port) {
    lnr_type type = {port->dtype, port->rank, .contents = port->contents};
    for (int axis = 0; axis < port->rank; axis++) {
        const char *name = port->size_names[axis];
        type.shape[axis] = port->sizes[axis] >= 0 ? lnr_dim_of(port->sizes[axis])
                           : is_placeholder(name) ? lnr_dim_unknown(graph->dims)
                                                  : lnr_dim_named(graph->dims, name);
    }
    return type;
}

// Ports that callers hold stay readable where they were, since the arena frees nothing.
static lnr_port *add_port(lnr_graph *graph, lnr_port **ports, int *count, int *spare) {
    if (*spare == 0) {
        lnr_port *longer = LNR_ARENA_NEW(&graph->arena, lnr_port, 2 * (size_t)*count + 1);
        if (!longer) {
            return NULL;
        }
        for (int i = 0; i < *count; i++) {
            lnr_port *old = &(*ports)[i];
            longer[i] = *old;
            longer[i].output = (lnr_use){0};
            lnr_use_set(&longer[i].output, old->output.value);
            lnr_use_set(&old->output, NULL);
        }
        *ports = longer;
        *spare = *count + 1;
    }
    --*spare;
    return &(*ports)[(*count)++];
}

static lnr_status *check_input(const lnr_graph *graph, lnr_dtype dtype, int rank,
                               const lnr_dim *shape) {
    if (dtype != LNR_UNKNOWN_DTYPE && !lnr_dtype_in(dtype, LNR_ANY_DTYPE)) {
        return lnr_fail(LNR_UNSUPPORTED, "an input of type %s cannot be built",
                        lnr_dtype_name(dtype));
    }
    if (rank < LNR_UNKNOWN_RANK || rank > LNR_MAX_RANK) {
        return lnr_refuse("the rank is %d, but must be from 0 to %d", rank, LNR_MAX_RANK);
    }
    lnr_view least = {.dtype = dtype, .rank = shape ? (int)lnr_max(rank, 0) : 0};
    for (int axis = 0; axis < least.rank; axis++) {
        if (!lnr_dim_belongs_to(shape[axis], graph->dims)) {
            return lnr_refuse("axis %d is %s, which is a size of another graph", axis,
                              lnr_dim_phrase(shape[axis]).text);
        }
        if (lnr_dim_provably_less(shape[axis], lnr_dim_of(0))) {
            return lnr_refuse("axis %d is %s, but a size cannot be negative", axis,
                              lnr_dim_phrase(shape[axis]).text);
        }
        least.shape[axis] = shape[axis].value;
    }
    return lnr_view_fits(&least) ? NULL : lnr_refuse("the shape is too large");
}

lnr_status *lnr_graph_add_input(lnr_graph *graph, const char *name, lnr_dtype dtype, int rank,
                                const lnr_dim *shape, lnr_value **value) {
    LNR_TRY(lnr_status_within(check_input(graph, dtype, rank, shape), "input \"%s\"", name));
    LNR_TRY(lnr_graph_free_name(graph, name));
    lnr_value *input = lnr_graph_add_value(graph, "");
    lnr_value_rename(input, name);
    LNR_TRY(lnr_graph_status(graph));
    lnr_port *port = add_port(graph, &graph->inputs, &graph->input_count, &graph->spare_inputs);
    if (!port) {
        return lnr_out_of_memory();
    }
    input->type = (lnr_type){dtype, rank};
    for (int axis = 0; axis < rank; axis++) {
        input->type.shape[axis] = shape ? shape[axis] : lnr_dim_unknown(graph->dims);
    }
    *port = (lnr_port){.name = input->name, .input = input};
    lnr_port_describe(graph, port, &input->type);
    *value = input;
    return lnr_graph_status(graph);
}

static bool is_output(const lnr_value *value) {
    LNR_EACH_USE (use, value) {
        if (!use->node) {
            return true;
        }
    }
    return false;
}

// An output has the name of its value. A value whose name somebody chose keeps it, behind an
// Identity.
static lnr_status *name_output(lnr_graph *graph, const char *name, lnr_value **value) {
    if (lnr_graph_value(graph, name) == *value) {
        return is_output(*value) ? lnr_refuse("\"%s\" is an output already", name) : NULL;
    }
    LNR_TRY(lnr_graph_free_name(graph, name));
    if (!(*value)->name_is_made_up || (*value)->constant) {
        lnr_builder builder = lnr_builder_begin(graph, NULL, "Identity");
        *value = lnr_emit(&builder, "Identity", value, 1, NULL);
        LNR_TRY(lnr_builder_end(&builder));
        // Identity is the same in every opset.
        (*value)->producer->opset = 0;
    }
    lnr_value_rename(*value, name);
    return lnr_graph_status(graph);
}

lnr_status *lnr_graph_add_output(lnr_graph *graph, lnr_value *value, const char *name) {
    if (!name && value->constant && value->name_is_made_up) {
        lnr_constant_adopt(value, NULL);
    }
    LNR_TRY(name_output(graph, name ? name : value->name, &value));
    lnr_port *port = add_port(graph, &graph->outputs, &graph->output_count, &graph->spare_outputs);
    if (!port) {
        return lnr_out_of_memory();
    }
    value->name_is_made_up = false;
    *port = (lnr_port){.name = value->name};
    lnr_use_set(&port->output, value);
    lnr_port_describe(graph, port, &value->type);
    return lnr_graph_status(graph);
}
