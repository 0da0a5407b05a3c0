// Works out, once for all shapes, when each step happens and who reads each value.

#include "base/memory.h"
#include "runtime/program.h"

// What scheduling needs to know of each slot.
typedef struct facts {
    bool watched;
    int made_in; // The number, from 1, of the segment that computes it, or 0.
} facts;

static void mark_early(lnr_program *program, const lnr_step *step) {
    for (int i = 0; i < step->output_width; i++) {
        if (step->outputs[i] != LNR_NO_SLOT) {
            program->slots[step->outputs[i]].kind = LNR_SLOT_EARLY;
        }
    }
}

static void count_reads(lnr_program *program, const lnr_step *step) {
    for (int i = 0; i < step->input_width; i++) {
        if (lnr_node_reads(step->node, i)) {
            lnr_slot *slot = &program->slots[step->inputs[i]];
            bool strided = i < (int)LNR_COUNT(step->kernel->strides) &&
                           !lnr_step_input_is(step, i, LNR_DECIDES_SHAPE) &&
                           !(step->node->op->flags & LNR_RESHAPES);
            lnr_strides taken = strided ? step->kernel->strides[i] : LNR_DENSE;
            slot->strides = taken < slot->strides ? taken : slot->strides;
            slot->reads++;
        }
    }
}

// Whether input `index` decides the step's shapes and is not known from shapes alone.
static bool depends_on_data(const lnr_program *program, const lnr_step *step, int index) {
    if (!lnr_node_reads(step->node, index) || !lnr_step_input_is(step, index, LNR_DECIDES_SHAPE)) {
        return false;
    }
    lnr_slot_kind kind = program->slots[step->inputs[index]].kind;
    return kind != LNR_SLOT_CONSTANT && kind != LNR_SLOT_EARLY;
}

static bool must_wait(const lnr_program *program, const facts *known, const lnr_step *step) {
    for (int i = 0; i < step->input_width; i++) {
        int slot = step->inputs[i];
        if (slot != LNR_NO_SLOT && known[slot].made_in == program->segment_count &&
            (depends_on_data(program, step, i) || lnr_slot_is_made(&program->slots[slot]))) {
            return true;
        }
    }
    return false;
}

// A value is watched only by the first segment that it decides: a change there renews all the rest.
static void cut_segments(lnr_program *program, facts *known, int *watched) {
    lnr_segment *segment = &program->segments[program->segment_count++];
    segment->watched = watched;
    for (int s = 0; s < program->step_count; segment->end = ++s) {
        const lnr_step *step = &program->steps[s];
        if (must_wait(program, known, step)) {
            segment = &program->segments[program->segment_count++];
            *segment = (lnr_segment){.begin = s, .watched = watched};
        }
        for (int i = 0; i < step->input_width; i++) {
            if (depends_on_data(program, step, i) && !known[step->inputs[i]].watched) {
                known[step->inputs[i]].watched = true;
                *watched++ = step->inputs[i];
                segment->watched_count++;
            }
        }
        for (int i = 0; i < step->output_width; i++) {
            if (step->outputs[i] != LNR_NO_SLOT) {
                known[step->outputs[i]].made_in = program->segment_count;
            }
        }
    }
}

lnr_status *lnr_program_schedule(lnr_program *program) {
    program->segments =
        LNR_ARENA_NEW(&program->arena, lnr_segment, (size_t)program->step_count + 1);
    int *watched = LNR_ARENA_NEW(&program->arena, int, (size_t)program->slot_count);
    facts *known = lnr_allocate_zeroed((size_t)program->slot_count, sizeof *known);
    if (!program->segments || !watched || !known) {
        lnr_free(known);
        return lnr_out_of_memory();
    }
    for (int s = 0; s < program->step_count; s++) {
        (program->steps[s].early ? mark_early : count_reads)(program, &program->steps[s]);
    }
    cut_segments(program, known, watched);
    lnr_free(known);
    return NULL;
}
