// Gives each value a home for the current shapes. A block of an arena is free again after the last
// read of the value in it and of all that value's aliases.

#include "runtime/context.h"

static lnr_slot_kind home_kind(const lnr_context *context, int slot) {
    return context->program->slots[context->cells[slot].home].kind;
}

// Gives NULL for a kind of value that is in neither arena.
static lnr_planner *planner_for(lnr_context *context, lnr_slot_kind kind) {
    return kind == LNR_SLOT_WORKING  ? &context->planner
           : kind == LNR_SLOT_DEVICE ? &context->queue.planner
                                     : NULL;
}

static lnr_extent take(lnr_context *context, lnr_slot_kind kind, int64_t size) {
    lnr_planner *planner = planner_for(context, kind);
    size = kind == LNR_SLOT_DEVICE ? lnr_round_up(size, LNR_DEVICE_ALIGNMENT) : size;
    return size > 0 ? lnr_planner_take(planner, size) : (lnr_extent){0};
}

static bool is_counted(lnr_context *context, int slot) {
    return planner_for(context, home_kind(context, slot)) ||
           home_kind(context, slot) == LNR_SLOT_MADE;
}

// The input that output 0 can be written over, because this step is the last to read it, or none.
static int find_spent_input(const lnr_context *context, const lnr_step *step,
                            const lnr_stage *stage) {
    if (stage->action != LNR_RUN || !stage->call.kernel->in_place) {
        return LNR_NO_SLOT;
    }
    const lnr_view *output = stage->call.outputs[0];
    bool twice = step->input_width > 1 && step->inputs[0] == step->inputs[1];
    for (int i = 0; i < lnr_min(step->input_width, 2); i++) {
        int slot = step->inputs[i];
        if (slot == LNR_NO_SLOT ||
            home_kind(context, slot) != context->program->slots[step->outputs[0]].kind) {
            continue;
        }
        const lnr_cell *input = &context->cells[slot];
        if (context->cells[input->home].pending_reads == 1 + twice &&
            input->view.dtype == output->dtype && lnr_view_same_shape(&input->view, output) &&
            lnr_view_is_dense(&input->view)) {
            return slot;
        }
    }
    return LNR_NO_SLOT;
}

static void found_home(lnr_context *context, int slot) {
    lnr_cell *cell = &context->cells[slot];
    lnr_slot_kind kind = context->program->slots[slot].kind;
    cell->home = slot;
    cell->offset = 0;
    cell->block = take(context, kind, planner_for(context, kind) ? lnr_view_bytes(&cell->view) : 0);
    cell->pending_reads = 0;
}

// A value that lodges in no other, and in which none lodges.
static void place_alone(lnr_context *context, const lnr_step *step, const lnr_stage *stage,
                        int index) {
    int slot = step->outputs[index];
    lnr_cell *cell = &context->cells[slot];
    bool may_overwrite = index == 0 && planner_for(context, context->program->slots[slot].kind);
    int input = stage->action == LNR_ALIAS ? step->inputs[0]
                : may_overwrite            ? find_spent_input(context, step, stage)
                                           : LNR_NO_SLOT;
    if (input == LNR_NO_SLOT) {
        found_home(context, slot);
        return;
    }
    cell->home = context->cells[input].home;
    cell->offset = context->cells[input].offset + (stage->action == LNR_ALIAS ? cell->shift : 0);
}

// Each output holds its home for one read more than it has, until the step is over. A Concat's
// result is held from the first of its lodgers on, since each awaits a read by some Concat.
static void place_output(lnr_context *context, const lnr_step *step, const lnr_stage *stage,
                         int index) {
    int slot = step->outputs[index];
    lnr_cell *cell = &context->cells[slot];
    if (cell->host != LNR_NO_SLOT) {
        if (context->cells[cell->host].founder == slot) {
            found_home(context, cell->host);
        }
        cell->home = cell->host;
        cell->offset = cell->shift;
    } else if (cell->founder == slot) {
        place_alone(context, step, stage, index);
    }
    if (is_counted(context, slot)) {
        context->cells[cell->home].pending_reads += context->program->slots[slot].reads + 1;
    }
}

static void finish_read(lnr_context *context, lnr_stage *stage, int slot) {
    lnr_cell *home = &context->cells[context->cells[slot].home];
    if (!is_counted(context, slot) || --home->pending_reads > 0) {
        return;
    }
    lnr_planner *planner = planner_for(context, home_kind(context, slot));
    if (planner) {
        lnr_planner_give_back(planner, home->block);
    } else {
        home->next_spent = stage->spent;
        stage->spent = context->cells[slot].home;
    }
}

static void place_step(lnr_context *context, const lnr_step *step, lnr_stage *stage) {
    stage->spent = LNR_NO_SLOT;
    for (int i = 0; i < step->output_width; i++) {
        if (step->outputs[i] != LNR_NO_SLOT) {
            place_output(context, step, stage, i);
        }
    }
    lnr_slot_kind side = step->node->on_device ? LNR_SLOT_DEVICE : LNR_SLOT_WORKING;
    stage->scratch = take(context, side, stage->call.scratch_size);
    lnr_planner_give_back(planner_for(context, side), stage->scratch);
    for (int i = 0; i < step->input_width; i++) {
        if (lnr_node_reads(step->node, i)) {
            finish_read(context, stage, step->inputs[i]);
        }
    }
    for (int i = 0; i < step->output_width; i++) {
        if (step->outputs[i] != LNR_NO_SLOT) {
            finish_read(context, stage, step->outputs[i]);
        }
    }
}

void lnr_context_place(lnr_context *context, const lnr_segment *segment) {
    // The planner cannot step back. Going through earlier segments again gives them the offsets
    // that they had, so what they have computed stays where it is.
    if (context->placed != segment->begin) {
        lnr_planner_reset(&context->planner);
        lnr_planner_reset(&context->queue.planner);
        context->placed = 0;
    }
    for (; context->placed < segment->end; context->placed++) {
        const lnr_step *step = &context->program->steps[context->placed];
        if (!step->early) {
            place_step(context, step, &context->stages[context->placed]);
        }
    }
}
