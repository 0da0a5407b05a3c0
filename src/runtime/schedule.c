// Works out, once for all shapes, when each step happens and who reads each value.

#include "base/memory.h"
#include "runtime/program.h"

// What scheduling needs to know of each slot.
typedef struct facts {
    bool from_shapes; // It depends on no input's elements.
    bool decisive;    // Some shape depends on its elements.
    bool watched;
    int made_in; // The number, from 1, of the segment that computes it, or 0.
} facts;

static bool is_small(const lnr_step *step) {
    for (int i = 0; i < step->output_width; i++) {
        const lnr_value *output = lnr_node_output(step->node, i);
        int64_t count = output ? lnr_type_count(&output->type) : 0;
        if (count < 0 || count > LNR_MAX_CARRIED) {
            return false;
        }
    }
    return true;
}

static bool reads_only_shapes(const lnr_program *program, const facts *known,
                              const lnr_step *step) {
    for (int i = 0; i < step->input_width; i++) {
        if (lnr_step_reads(step, i) && !known[step->inputs[i]].from_shapes &&
            program->slots[step->inputs[i]].kind != LNR_SLOT_CONSTANT) {
            return false;
        }
    }
    return true;
}

static bool makes_decisive(const facts *known, const lnr_step *step) {
    for (int i = 0; i < step->output_width; i++) {
        if (step->outputs[i] != LNR_NO_SLOT && known[step->outputs[i]].decisive) {
            return true;
        }
    }
    return false;
}

static void find_decisive(const lnr_program *program, facts *known) {
    for (int s = program->step_count - 1; s >= 0; s--) {
        const lnr_step *step = &program->steps[s];
        bool passes_on = makes_decisive(known, step);
        for (int i = 0; i < step->input_width; i++) {
            if (lnr_step_reads(step, i) &&
                (passes_on || lnr_step_input_is(step, i, LNR_DECIDES_SHAPE))) {
                known[step->inputs[i]].decisive = true;
            }
        }
    }
}

// A step that reads only shapes and constants is early if a shape needs it, or if it is too small
// to be worth a kernel. A large one, such as an attention mask, runs with the rest.
static void find_early(lnr_program *program, facts *known) {
    for (lnr_step *step = program->steps; step < program->steps + program->step_count; step++) {
        step->early = lnr_node_is_foldable(step->node) && reads_only_shapes(program, known, step) &&
                      (!step->kernel || makes_decisive(known, step) || is_small(step));
        for (int i = 0; step->early && i < step->output_width; i++) {
            if (step->outputs[i] != LNR_NO_SLOT) {
                known[step->outputs[i]].from_shapes = true;
                program->slots[step->outputs[i]].kind = LNR_SLOT_EARLY;
            }
        }
    }
}

static void count_reads(lnr_program *program, const lnr_step *step) {
    for (int i = 0; i < step->input_width; i++) {
        if (lnr_step_reads(step, i)) {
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
    if (!lnr_step_reads(step, index) || !lnr_step_input_is(step, index, LNR_DECIDES_SHAPE)) {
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
    find_decisive(program, known);
    find_early(program, known);
    for (int s = 0; s < program->step_count; s++) {
        if (!program->steps[s].early) {
            count_reads(program, &program->steps[s]);
        }
    }
    cut_segments(program, known, watched);
    lnr_free(known);
    return NULL;
}
