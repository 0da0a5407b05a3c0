// Builds a program: numbers the values, chooses the kernels and prepares them.

#include "runtime/program.h"

#include "backends/reference/reference.h"
#include "base/memory.h"
#include "ops/early.h"
#include "runtime/body.h"
#include "runtime/offload.h"

// What building needs to know of each value, by its id.
typedef struct tally {
    bool numbered;
    int slot;
    int absorbed; // Uses whose kernels keep their own copy.
} tally;

static int slot_of(lnr_program *program, tally *tallies, const lnr_value *value) {
    if (!value) {
        return LNR_NO_SLOT;
    }
    tally *known = &tallies[value->id];
    if (!known->numbered) {
        *known = (tally){true, program->slot_count++};
        lnr_slot *slot = &program->slots[known->slot];
        *slot = (lnr_slot){value, .strides = LNR_ANY_STRIDES};
        slot->kind = value->constant                 ? LNR_SLOT_CONSTANT
                     : lnr_value_is_on_device(value) ? LNR_SLOT_DEVICE
                     : lnr_slot_is_made(slot)        ? LNR_SLOT_MADE
                                                     : LNR_SLOT_WORKING;
    }
    return known->slot;
}

static lnr_status *number_ports(lnr_program *program, tally *tallies) {
    lnr_graph *graph = program->graph;
    bool indexed = true;
    for (int i = 0; i < graph->input_count; i++) {
        lnr_port *port = &graph->inputs[i];
        program->input_slots[i] = slot_of(program, tallies, port->input);
        program->slots[program->input_slots[i]].kind = LNR_SLOT_INPUT;
        indexed &= lnr_map_put(&program->input_ports, port->name, strlen(port->name), port);
    }
    for (int i = 0; i < graph->output_count; i++) {
        lnr_port *port = &graph->outputs[i];
        program->output_slots[i] = slot_of(program, tallies, port->output.value);
        if (port->output.value->producer) {
            program->slots[program->output_slots[i]].kind = LNR_SLOT_RESULT;
        }
        indexed &= lnr_map_put(&program->output_ports, port->name, strlen(port->name), port);
    }
    return indexed ? NULL : lnr_out_of_memory();
}

static lnr_status *no_kernel(const lnr_node *node) {
    return lnr_fail(LNR_UNSUPPORTED, "there is no kernel that gives %s",
                    lnr_dtype_name(node->outputs[0]->type.dtype));
}

static lnr_status *choose_kernel(lnr_step *step, const lnr_backend *backend) {
    if (lnr_node_is(step->node, "lanner.Dims")) {
        return NULL; // The context evaluates it, since only the context knows the symbols.
    }
    if (step->node->op->flags & LNR_CONTROL) {
        step->backend = backend; // For its subgraphs.
        step->kernel = step->reference = lnr_backend_find(&lnr_control_backend, step->node);
        return NULL;
    }
    step->reference = lnr_backend_find(&lnr_reference_backend, step->node);
    const lnr_kernel *tuned = lnr_backend_find(backend, step->node);
    if (tuned && tuned->prepare && step->node->cannot_pack) {
        tuned = NULL; // Packing trusts the attributes and the weights' shapes.
    }
    step->backend = tuned ? backend : &lnr_reference_backend;
    step->kernel = tuned ? tuned : step->reference;
    return step->reference ? NULL : no_kernel(step->node);
}

static lnr_status *add_step(lnr_program *program, tally *tallies, const lnr_node *node,
                            const lnr_backend *backend) {
    lnr_step *step = &program->steps[program->step_count++];
    step->node = node;
    step->early = node->is_early;
    step->input_width = lnr_node_input_width(node);
    step->output_width = lnr_node_output_width(node);
    step->inputs =
        LNR_ARENA_NEW(&program->arena, int, (size_t)step->input_width + (size_t)step->output_width);
    if (!step->inputs) {
        return lnr_out_of_memory();
    }
    step->outputs = step->inputs + step->input_width;
    for (int i = 0; i < step->input_width; i++) {
        step->inputs[i] = slot_of(program, tallies, lnr_node_input(node, i));
    }
    for (int i = 0; i < step->output_width; i++) {
        step->outputs[i] = slot_of(program, tallies, lnr_node_output(node, i));
        if (step->outputs[i] != LNR_NO_SLOT) {
            program->slots[step->outputs[i]].step = program->step_count - 1;
        }
    }
    program->widest = (int)lnr_max(program->widest, lnr_max(step->input_width, step->output_width));
    return node->on_device || lnr_node_is(node, "lanner.Download")
               ? lnr_offload_choose(program, step)
               : choose_kernel(step, backend);
}

static lnr_status *prepare_on_host(lnr_program *program, lnr_map *shared, lnr_step *step) {
    if (step->early || !step->kernel->prepare) {
        return NULL;
    }
    lnr_preparation preparation = {step->backend,    step->node,      &program->arena,
                                   program->threads, program->target, shared};
    LNR_TRY(step->kernel->prepare(&preparation));
    step->prepared = preparation.prepared;
    step->absorbed = preparation.absorbed;
    return NULL;
}

// A weight is let go as soon as its last user has packed or uploaded it, so the model is never in
// memory twice.
static lnr_status *prepare(lnr_program *program, tally *tallies, lnr_map *shared, lnr_step *step) {
    const lnr_node *node = step->node;
    LNR_TRY(node->on_device ? lnr_offload_prepare(program, step)
                            : prepare_on_host(program, shared, step));
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (input && input->constant &&
            (lnr_step_absorbs(step, i) || lnr_node_reads_on_device(node, i)) &&
            ++tallies[input->id].absorbed == input->use_count && !input->type.data) {
            lnr_tensor_drop(input->constant);
        }
    }
    return NULL;
}

// Reading one weight can map megabytes of its neighbours, even of those that have been let go. So
// whenever the packed weights need another block of memory, all of the file's pages are given back.
static lnr_status *prepare_all(lnr_program *program, tally *tallies) {
    size_t swept_at = 0;
    lnr_map shared = {0};
    lnr_status *status = NULL;
    for (int i = 0; !status && i < program->step_count; i++) {
        lnr_step *step = &program->steps[i];
        if (program->arena.total != swept_at) {
            swept_at = program->arena.total;
            lnr_graph_evict_files(program->graph);
        }
        status = lnr_node_blame(step->node, prepare(program, tallies, &shared, step));
    }
    lnr_map_release(&shared);
    lnr_graph_evict_files(program->graph);
    return status;
}

static lnr_status *build(lnr_program *program, tally *tallies, const lnr_backend *backend) {
    lnr_graph *graph = program->graph;
    size_t node_count = 0;
    size_t slot_bound = (size_t)graph->input_count + (size_t)graph->output_count;
    LNR_EACH_NODE (node, graph) {
        node_count++;
        slot_bound += (size_t)node->input_count + (size_t)node->output_count;
    }
    program->slots = LNR_ARENA_NEW(&program->arena, lnr_slot, slot_bound);
    program->steps = LNR_ARENA_NEW(&program->arena, lnr_step, node_count);
    program->input_slots = LNR_ARENA_NEW(&program->arena, int, (size_t)graph->input_count);
    program->output_slots = LNR_ARENA_NEW(&program->arena, int, (size_t)graph->output_count);
    if (program->arena.exhausted) {
        return lnr_out_of_memory();
    }
    lnr_graph_find_early(graph);
    LNR_TRY(number_ports(program, tallies));
    LNR_EACH_NODE (node, graph) {
        LNR_TRY(lnr_node_blame(node, add_step(program, tallies, node, backend)));
    }
    LNR_TRY(lnr_program_schedule(program));
    if (program->uses_device) {
        lnr_offload_schedule(program);
    }
    return prepare_all(program, tallies);
}

lnr_status *lnr_program_build(lnr_program *program, lnr_graph *graph, const lnr_backend *backend,
                              lnr_target *target, int threads) {
    *program = (lnr_program){.graph = graph, .threads = threads, .target = target};
    tally *tallies = lnr_allocate_zeroed((size_t)graph->value_count, sizeof *tallies);
    lnr_status *status = tallies ? build(program, tallies, backend) : lnr_out_of_memory();
    lnr_free(tallies);
    return status;
}

void lnr_program_release(lnr_program *program) {
    for (int i = 0; i < program->step_count; i++) {
        const lnr_step *step = &program->steps[i];
        if (!step->prepared ||
            (step->device_kernel && !lnr_device_is_usable(program->target->device))) {
            continue;
        }
        void (*release)(void *) =
            step->device_kernel ? step->device_kernel->release : step->kernel->release;
        if (release) {
            release(step->prepared);
        }
    }
    lnr_map_release(&program->input_ports);
    lnr_map_release(&program->output_ports);
    lnr_arena_release(&program->arena);
    *program = (lnr_program){0};
}

lnr_status *lnr_evaluate(const lnr_node *node, const lnr_view *const *inputs,
                         const lnr_view *const *outputs) {
    const lnr_kernel *kernel = lnr_backend_find(&lnr_reference_backend, node);
    if (!kernel) {
        return no_kernel(node);
    }
    lnr_call call = {&lnr_reference_backend, kernel,      node, .inputs = inputs,
                     .outputs = outputs,     .threads = 1};
    return lnr_call_has_work(&call) ? kernel->run(&call) : NULL;
}
