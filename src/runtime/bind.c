// Matches the caller's tensors to the model's ports, and says exactly how they differ if they do.

#include <inttypes.h>

#include "runtime/context.h"

static lnr_phrase declared_shape(const lnr_port *port) {
    lnr_phrase phrase = {"["};
    for (int axis = 0; axis < port->rank; axis++) {
        const char *joint = axis ? ", " : "";
        if (port->sizes[axis] >= 0) {
            lnr_phrase_append(&phrase, "%s%" PRId64, joint, port->sizes[axis]);
        } else {
            const char *name = port->size_names[axis];
            lnr_phrase_append(&phrase, "%s%s", joint, name ? name : "?");
        }
    }
    lnr_phrase_append(&phrase, "]");
    return phrase;
}

lnr_status *lnr_find_port(const lnr_program *program, bool is_input, const char *name, int *index) {
    const lnr_graph *graph = program->graph;
    const lnr_port *ports = is_input ? graph->inputs : graph->outputs;
    const char *noun = is_input ? "input" : "output";
    if (!name) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "an %s's name is NULL", noun);
    }
    const lnr_port *port =
        lnr_map_get(is_input ? &program->input_ports : &program->output_ports, name, strlen(name));
    if (port) {
        *index = (int)(port - ports);
        return NULL;
    }
    lnr_phrase names = {0};
    for (int i = 0; i < (is_input ? graph->input_count : graph->output_count); i++) {
        lnr_phrase_append(&names, "%s\"%s\"", i ? ", " : "", ports[i].name);
    }
    return lnr_fail(LNR_INVALID_ARGUMENT, "the model has no %s \"%s\": it has %s", noun, name,
                    names.text[0] ? names.text : "none");
}

static lnr_status *check(const lnr_port *port, const lnr_view *given) {
    if (given->dtype != port->dtype) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "input \"%s\" is %s, but the model takes %s",
                        port->name, lnr_dtype_name(given->dtype), lnr_dtype_name(port->dtype));
    }
    if (port->rank != LNR_UNKNOWN_RANK && given->rank != port->rank) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "input \"%s\" has rank %d (the shape %s), but the model takes rank %d (%s)",
                        port->name, given->rank, lnr_view_phrase(given).text, port->rank,
                        declared_shape(port).text);
    }
    for (int axis = 0; axis < port->rank; axis++) {
        if (port->sizes[axis] >= 0 && given->shape[axis] != port->sizes[axis]) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "input \"%s\" has the shape %s, but the model takes %s: axis %d is "
                            "%" PRId64 " and must be %" PRId64,
                            port->name, lnr_view_phrase(given).text, declared_shape(port).text,
                            axis, given->shape[axis], port->sizes[axis]);
        }
    }
    return NULL;
}

static bool is_well_formed(const lnr_view *container) {
    lnr_tensor **items = lnr_view_items(container);
    if (container->rank != 1 || container->dtype != LNR_MAP) {
        return container->rank == 1 &&
               (container->dtype == LNR_SEQUENCE || container->shape[0] <= 1);
    }
    return container->shape[0] == 2 && items[0] && items[1] && items[0]->view.rank == 1 &&
           lnr_view_same_shape(&items[0]->view, &items[1]->view);
}

// Kernels trust what elements point at. `dtypes` is what they hold, and ends at `end`.
// NOLINTNEXTLINE(misc-no-recursion): each level takes one of `dtypes`.
static lnr_status *check_pointees(const lnr_view *view, const lnr_dtype *dtypes,
                                  const lnr_dtype *end) {
    const lnr_string *strings = view->data;
    for (int64_t i = view->dtype == LNR_STRING ? lnr_view_count(view) : 0; i--;) {
        if (strings[i].size > 0 && !strings[i].data) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "string %" PRId64 " has a size, but its data is NULL", i);
        }
    }
    if (!lnr_dtype_in(view->dtype, LNR_CONTAINERS)) {
        return NULL;
    }
    if (!is_well_formed(view)) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "%s",
                        view->dtype == LNR_MAP ? "a map must be two vectors of one length"
                        : view->dtype == LNR_SEQUENCE
                            ? "a sequence must have rank 1"
                            : "an optional must be a vector of one item or none");
    }
    for (int64_t i = 0; i < view->shape[0]; i++) {
        const lnr_tensor *item = lnr_view_items(view)[i];
        const lnr_dtype *wanted = dtypes + (view->dtype == LNR_MAP ? i : 0);
        if (!item || wanted >= end || item->view.dtype != *wanted) {
            return lnr_fail(
                LNR_INVALID_ARGUMENT, "item %" PRId64 " of the %s is %s, but must be %s", i,
                lnr_dtype_name(view->dtype), item ? lnr_dtype_name(item->view.dtype) : "NULL",
                lnr_dtype_name(wanted < end ? *wanted : LNR_UNKNOWN_DTYPE));
        }
        LNR_TRY(lnr_tensor_check_on_host(item));
        LNR_TRY(check_pointees(&item->view, wanted + 1, end));
    }
    return NULL;
}

static lnr_status *bind_view(lnr_context *context, int index, const lnr_view *given) {
    const lnr_port *port = &context->program->graph->inputs[index];
    lnr_cell *cell = &context->cells[context->program->input_slots[index]];
    lnr_view *view = &cell->view;
    if (cell->carry || view->dtype != port->dtype || given->dtype != port->dtype ||
        !lnr_view_same_shape(view, given)) {
        LNR_TRY(check(port, given));
        *view = *given;
        if (!cell->carry) {
            lnr_view_make_dense(view);
        }
        context->resized = 0;
    }
    view->data = given->data;
    return NULL;
}

// A tensor on a device is fetched, unless that is the device that alone reads it.
static lnr_status *take_tensor(lnr_context *context, int slot, const lnr_tensor *tensor) {
    const lnr_slot *input = &context->program->slots[slot];
    lnr_cell *cell = &context->cells[slot];
    bool stays = input->may_stay_on_device && tensor->device == context->queue.device;
    if (tensor->device && !stays && input->reads > 0) {
        LNR_TRY(lnr_tensor_create_like(&tensor->view, &cell->result));
        LNR_TRY(lnr_tensor_transfer(cell->result, tensor));
        tensor = cell->result;
    }
    lnr_cell_point_at(cell, tensor);
    cell->is_bound = true;
    return NULL;
}

static lnr_status *bind(lnr_context *context, int index, const lnr_tensor *tensor) {
    static const lnr_tensor nothing = {{(void *)&nothing, LNR_OPTIONAL, 1}};
    const lnr_port *port = &context->program->graph->inputs[index];
    int slot = context->program->input_slots[index];
    if (context->cells[slot].is_bound) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "input \"%s\" is given twice", port->name);
    }
    tensor = !tensor && port->dtype == LNR_OPTIONAL ? &nothing : tensor;
    if (!tensor) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "input \"%s\" is missing: the model takes %s %s",
                        port->name, lnr_dtype_name(port->dtype),
                        port->rank < 0 ? "of any shape" : declared_shape(port).text);
    }
    LNR_TRY(bind_view(context, index, &tensor->view));
    LNR_TRY(take_tensor(context, slot, tensor));
    const lnr_dtype *held = port->contents.dtypes;
    return lnr_status_within(
        check_pointees(&tensor->view, held, held + LNR_COUNT(port->contents.dtypes)),
        "input \"%s\"", port->name);
}

// In the order in which the passes made the symbols.
static void read_symbols(lnr_context *context) {
    const lnr_program *program = context->program;
    int64_t *symbol = context->symbols;
    for (int i = 0; context->resized == 0 && i < program->graph->input_count; i++) {
        const lnr_port *port = &program->graph->inputs[i];
        for (int axis = 0; axis < port->rank; axis++) {
            if (port->sizes[axis] < 0) {
                *symbol++ = context->cells[program->input_slots[i]].view.shape[axis];
            }
        }
    }
}

lnr_status *lnr_context_bind(lnr_context *context, const lnr_binding *inputs, size_t count) {
    const lnr_program *program = context->program;
    const lnr_graph *graph = program->graph;
    for (int i = 0; i < graph->input_count; i++) {
        context->cells[program->input_slots[i]].is_bound = false;
    }
    for (size_t i = 0; i < count; i++) {
        int index;
        LNR_TRY(lnr_find_port(program, true, inputs[i].name, &index));
        LNR_TRY(inputs[i].tensor ? bind(context, index, inputs[i].tensor) : NULL);
    }
    for (int i = 0; i < graph->input_count; i++) {
        int slot = program->input_slots[i];
        if (!context->cells[slot].is_bound) {
            LNR_TRY(bind(context, i, graph->inputs[i].fallback));
            context->cells[slot].memory = program->slots[slot].memory;
        }
    }
    read_symbols(context);
    return NULL;
}

lnr_status *lnr_context_bind_views(lnr_context *context, const lnr_view *inputs) {
    for (int i = 0; i < context->program->graph->input_count; i++) {
        LNR_TRY(bind_view(context, i, &inputs[i]));
    }
    read_symbols(context);
    return NULL;
}

lnr_status *lnr_check_given(const lnr_binding *output, const lnr_view *result) {
    const lnr_view *given = &output->tensor->view;
    if (given->dtype == result->dtype && lnr_view_same_shape(given, result)) {
        return NULL;
    }
    return lnr_fail(LNR_INVALID_ARGUMENT,
                    "the tensor for output \"%s\" is %s %s, but must be %s %s", output->name,
                    lnr_dtype_name(given->dtype), lnr_view_phrase(given).text,
                    lnr_dtype_name(result->dtype), lnr_view_phrase(result).text);
}
