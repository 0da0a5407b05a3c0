// Binds what a state holds to a run, and takes over the results if the run succeeds.

#include "runtime/state.h"

#include "base/checked.h"
#include "base/memory.h"

// The addresses that a store reserves, unless it needs more. Only what is written takes memory.
#define ROOM ((int64_t)64 << 20)

enum { GROWTH = 4 };

// Choosing ----------------------------------------------------------------------------------------

static bool is_output(const lnr_value *value) {
    LNR_EACH_USE (use, value) {
        if (!use->node) {
            return true;
        }
    }
    return false;
}

// Nothing else may read the past, and all that read the present must follow its strides.
static int growing_axis(const lnr_program *program, int past, int present) {
    const lnr_slot *input = &program->slots[past], *result = &program->slots[present];
    if (result->kind != LNR_SLOT_RESULT || result->strides == LNR_DENSE || input->reads != 1 ||
        is_output(input->value) || lnr_dtype_in(result->value->type.dtype, LNR_INDIRECT)) {
        return -1;
    }
    const lnr_step *step = &program->steps[result->step];
    if (step->early || step->node->on_device) {
        return -1;
    }
    if (lnr_node_is(step->node, "lanner.ExtendCache")) {
        return step->inputs[3] == past ? 2 : -1;
    }
    int rank = result->value->type.rank;
    return step->kernel->lodges && step->inputs[0] == past && rank > 0
               ? lnr_axis(lnr_node_int(step->node, "axis"), rank)
               : -1;
}

lnr_carry lnr_carry_between(const lnr_program *program, int output, int input) {
    int past = program->input_slots[input], present = program->output_slots[output];
    bool stays =
        program->slots[past].may_stay_on_device && program->slots[present].may_stay_on_device;
    return (lnr_carry){input, output, growing_axis(program, past, present),
                       stays ? program->target->device : NULL};
}

// Stores ------------------------------------------------------------------------------------------

static bool has_room_for(const lnr_store *store, const lnr_view *output, int axis) {
    lnr_view same = store->tensor.view;
    same.shape[axis] = output->shape[axis];
    return lnr_view_same_shape(&same, output) && output->shape[axis] <= store->capacity;
}

static bool try_store(lnr_store *store, const lnr_view *output, int axis, int64_t capacity) {
    lnr_view room = *output;
    room.shape[axis] = capacity;
    if (!lnr_view_fits(&room)) {
        return false;
    }
    lnr_view_make_dense(&room);
    size_t size = (size_t)lnr_view_bytes(&room);
    room.data = lnr_pages_reserve(size);
    *store = (lnr_store){{room}, capacity, size};
    return room.data != NULL;
}

// A store that is being continued is the held one too, and both keep its account.
static bool charge(lnr_carry *carry, size_t size) {
    lnr_store *store = &carry->next;
    if (size > store->charged) {
        if (!lnr_memory_charge(size - store->charged)) {
            return false;
        }
        store->charged = size;
    }
    if (store->tensor.view.data == carry->held.tensor.view.data) {
        carry->held.charged = store->charged;
    }
    return true;
}

lnr_status *lnr_carry_place(lnr_carry *carry, lnr_view *output) {
    const int64_t length = output->shape[carry->axis];
    lnr_view one = *output;
    one.shape[carry->axis] = 1;
    // An odd number, so that the heads of a cache do not all start in the same sets of the CPU's.
    const int64_t roomy = lnr_max(ROOM / lnr_max(lnr_view_bytes(&one), 1), GROWTH * length) | 1;
    const bool fits = carry->is_continued && has_room_for(&carry->held, output, carry->axis);
    if (fits) {
        carry->next = carry->held;
    }
    if (!(fits || try_store(&carry->next, output, carry->axis, roomy) ||
          try_store(&carry->next, output, carry->axis, length + length / 2)) ||
        !charge(carry, (size_t)lnr_view_bytes(output))) {
        return lnr_fail(LNR_OUT_OF_MEMORY, "out of memory for a cache of shape %s",
                        lnr_view_phrase(output).text);
    }
    carry->next.tensor.view.shape[carry->axis] = length;
    *output = carry->next.tensor.view;
    return NULL;
}

// Frees a store, unless it is the other one too.
static void drop_store(lnr_store *store, const lnr_store *other) {
    if (store->tensor.view.data != other->tensor.view.data) {
        lnr_pages_unreserve(store->tensor.view.data, store->size);
        lnr_memory_refund(store->charged);
    }
    *store = (lnr_store){0};
}

void lnr_carry_release(lnr_carry *carry) {
    lnr_tensor_free(carry->kept);
    drop_store(&carry->held, &carry->next);
}

// Running -----------------------------------------------------------------------------------------

// The caller's bindings, and then the state's.
typedef struct call {
    lnr_context *context;
    lnr_binding *inputs, *outputs;
    size_t input_count, output_count;
    const lnr_tensor **given; // By the caller, for each input.
} call;

static int64_t first_size(const call *c, const lnr_carry *carry, int axis) {
    const lnr_graph *graph = c->context->program->graph;
    const char *name = graph->inputs[carry->input].size_names[axis];
    for (int i = 0; name && axis != carry->axis && i < graph->input_count; i++) {
        const lnr_port *port = &graph->inputs[i];
        for (int own = 0; c->given[i] && own < lnr_min(port->rank, c->given[i]->view.rank); own++) {
            if (port->size_names[own] && strcmp(port->size_names[own], name) == 0) {
                return c->given[i]->view.shape[own];
            }
        }
    }
    return axis == carry->axis || (name && axis > 0) ? 0 : 1;
}

// An input without a rank is left out, for the run to find missing.
static lnr_status *make_zeros(const call *c, lnr_carry *carry) {
    const lnr_port *port = &c->context->program->graph->inputs[carry->input];
    int64_t shape[LNR_MAX_RANK];
    for (int axis = 0; axis < port->rank; axis++) {
        shape[axis] = port->sizes[axis] >= 0 ? port->sizes[axis] : first_size(c, carry, axis);
    }
    return port->fallback || port->rank < 0 || lnr_dtype_in(port->dtype, LNR_CONTAINERS)
               ? NULL
               : lnr_tensor_create(port->dtype, port->rank, shape, &carry->zeros);
}

static lnr_cell *input_cell(const lnr_context *context, const lnr_carry *carry) {
    return &context->cells[context->program->input_slots[carry->input]];
}

static lnr_status *attach(call *c, lnr_carry *carry) {
    const lnr_graph *graph = c->context->program->graph;
    lnr_tensor *held = carry->held.tensor.view.data ? &carry->held.tensor : carry->kept;
    carry->is_continued = held && !c->given[carry->input];
    if (!c->given[carry->input]) {
        LNR_TRY(held ? NULL : make_zeros(c, carry));
        c->inputs[c->input_count++] =
            (lnr_binding){graph->inputs[carry->input].name, held ? held : carry->zeros};
    }
    if (carry->axis < 0) {
        c->outputs[c->output_count++] =
            (lnr_binding){graph->outputs[carry->output].name, NULL, carry->device};
    } else {
        input_cell(c->context, carry)->carry =
            lnr_context_output(c->context, carry->output)->carry = carry;
    }
    return NULL;
}

// `result` is the output of a run that succeeded, if it is not in a store. The context forgets its
// strides, since its next run may be another state's or none's.
static void detach(lnr_context *context, lnr_carry *carry, bool succeeded, lnr_tensor *result) {
    lnr_tensor_free(carry->zeros);
    carry->zeros = NULL;
    if (carry->axis >= 0) {
        input_cell(context, carry)->carry = lnr_context_output(context, carry->output)->carry =
            NULL;
        input_cell(context, carry)->view.dtype = LNR_UNKNOWN_DTYPE;
        if (succeeded) {
            drop_store(&carry->held, &carry->next);
            carry->held = carry->next;
        }
        drop_store(&carry->next, &carry->held);
    } else if (succeeded) {
        lnr_tensor_free(carry->kept);
        carry->kept = result;
    }
}

static lnr_status *run_attached(call *c, lnr_run *run, lnr_carry *carries, size_t count) {
    for (size_t i = 0; i < c->input_count; i++) {
        int index;
        LNR_TRY(lnr_find_port(c->context->program, true, c->inputs[i].name, &index));
        c->given[index] = c->inputs[i].tensor ? c->inputs[i].tensor : c->given[index];
    }
    for (size_t i = 0; i < count; i++) {
        LNR_TRY(attach(c, &carries[i]));
    }
    return lnr_context_run(c->context, run, c->inputs, c->input_count, c->outputs, c->output_count);
}

lnr_status *lnr_context_carry_on(lnr_context *context, lnr_run *run, lnr_carry *carries,
                                 size_t count, const lnr_binding *inputs, size_t input_count,
                                 lnr_binding *outputs, size_t output_count) {
    lnr_binding *room = lnr_allocate_zeroed(input_count + output_count + 2 * count, sizeof *room);
    const lnr_tensor **given =
        lnr_allocate_zeroed((size_t)context->program->graph->input_count, sizeof(lnr_tensor *));
    if (!room || !given) {
        lnr_free(room);
        lnr_free((void *)given);
        return lnr_out_of_memory();
    }
    call c = {context, room, room + input_count + count, input_count, output_count, given};
    for (size_t i = 0; i < input_count; i++) {
        c.inputs[i] = inputs[i];
    }
    for (size_t i = 0; i < output_count; i++) {
        c.outputs[i] = outputs[i];
    }
    lnr_status *status = run_attached(&c, run, carries, count);
    for (size_t i = 0; i < output_count; i++) {
        outputs[i] = c.outputs[i];
    }
    const lnr_binding *result = c.outputs + output_count;
    for (lnr_carry *carry = carries; carry < carries + count; carry++) {
        detach(context, carry, !status, carry->axis < 0 ? result++->tensor : NULL);
    }
    lnr_free(room);
    lnr_free((void *)given);
    return status;
}
