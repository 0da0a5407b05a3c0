// Turns the steps of a chain into instructions, and gives those their registers.

#include "backends/gpu/chain.h"

enum { NOT_YET = -1 };

typedef struct translator {
    const lnr_chain *chain;
    lnr_gpu_chain *result;
    const char *refusal;

    // For each of the chain's values, the instruction that gives it, and whether it is a half that
    // still has the precision of float32.
    int instruction_of[LNR_CHAIN_INPUTS + LNR_CHAIN_STEPS];
    bool is_unrounded[LNR_CHAIN_INPUTS + LNR_CHAIN_STEPS];
} translator;

static const lnr_dtype dtypes[] = {
    [TYPE_UINT8] = LNR_UINT8,     [TYPE_UINT16] = LNR_UINT16,   [TYPE_UINT32] = LNR_UINT32,
    [TYPE_UINT64] = LNR_UINT64,   [TYPE_INT8] = LNR_INT8,       [TYPE_INT16] = LNR_INT16,
    [TYPE_INT32] = LNR_INT32,     [TYPE_INT64] = LNR_INT64,     [TYPE_BOOL] = LNR_BOOL,
    [TYPE_FLOAT16] = LNR_FLOAT16, [TYPE_FLOAT32] = LNR_FLOAT32, [TYPE_BFLOAT16] = LNR_BFLOAT16,
};

static int type_of(lnr_dtype dtype) {
    int type = TYPE_BFLOAT16;
    while (type > 0 && dtypes[type] != dtype) {
        type--;
    }
    return type;
}

static bool is_real(int type) {
    return type > TYPE_BOOL;
}

static bool is_half(int type) {
    return is_real(type) && type != TYPE_FLOAT32;
}

// Instructions ------------------------------------------------------------------------------------

static int emit(translator *state, chain_instruction instruction) {
    lnr_gpu_chain *result = state->result;
    if (result->arguments.instruction_count == CHAIN_INSTRUCTIONS) {
        state->refusal = "the chain is too long";
        return 0;
    }
    result->has_integers |= instruction.type < TYPE_BOOL;
    result->may_fault |= instruction.formula == FORMULA_whole_divide ||
                         instruction.formula == FORMULA_whole_remainder ||
                         instruction.formula == FORMULA_whole_modulus;
    result->values[result->arguments.instruction_count] = instruction;
    return result->arguments.instruction_count++;
}

// `like` has the types and the step.
static int apply(translator *state, chain_instruction like, int formula, int a, int b) {
    like.formula = formula;
    like.operands[0] = like.operands[2] = a;
    like.operands[1] = b;
    return emit(state, like);
}

// An input is loaded when it is first needed, which keeps few registers in use.
static int fetch(translator *state, const lnr_chain_step *step, int index) {
    int value = step->operands[index], type = type_of(lnr_chain_type_of(state->chain, value));
    chain_instruction like = {.type = type, .source = type};
    int *instruction = &state->instruction_of[value];
    if (*instruction == NOT_YET) {
        *instruction = apply(state, like, FORMULA_LOAD, value, value);
    }
    bool rounds = type != type_of(step->dtype) || strcmp(step->op->name, "Cast") == 0;
    if (rounds && state->is_unrounded[value]) {
        return apply(state, like, FORMULA_narrow, *instruction, *instruction);
    }
    return *instruction;
}

// Steps -------------------------------------------------------------------------------------------

static int formula_of_cast(int from, int to) {
    if (from == to || (is_real(from) && to == TYPE_FLOAT32)) {
        return FORMULA_NONE;
    }
    if (is_real(from)) {
        return is_real(to)       ? FORMULA_narrow
               : to == TYPE_BOOL ? FORMULA_is_not_zero
                                 : FORMULA_truncate;
    }
    if (is_real(to)) {
        return from == TYPE_BOOL ? FORMULA_count : FORMULA_convert;
    }
    return to == TYPE_BOOL ? FORMULA_any_bit : FORMULA_wrap;
}

static int formula_of(const lnr_chain_step *step, int source) {
    const lnr_device_kernel *row = lnr_gpu_elementwise_kernels;
    while (row->op && strcmp(row->op, step->op->name) != 0) {
        row++;
    }
    const lnr_gpu_formulas *formulas = row->detail;
    if (!formulas) {
        return FORMULA_NONE;
    }
    const int *pair = is_real(source) ? formulas->real : formulas->whole;
    return pair[pair[1] != FORMULA_NONE && step->settings[0] != 0];
}

static int translate_clip(translator *state, const lnr_chain_step *step, chain_instruction like,
                          int x) {
    static const int bounds[2][2] = {{FORMULA_whole_greatest, FORMULA_whole_least},
                                     {FORMULA_raise, FORMULA_lower}};
    for (int i = 1; i < step->operand_count; i++) {
        if (step->operands[i] != LNR_CHAIN_ABSENT) {
            x = apply(state, like, bounds[is_real(like.type)][i - 1], x, fetch(state, step, i));
        }
    }
    return x;
}

// For operators that have one operand, or apply their formula to each further one in turn.
static int translate_fold(translator *state, const lnr_chain_step *step, chain_instruction like,
                          int x) {
    int formula = formula_of(step, like.source);
    if (strcmp(step->op->name, "Pow") == 0 && is_real(like.type) != is_real(like.source)) {
        formula = is_real(like.type) ? FORMULA_mixed_power : FORMULA_NONE;
    }
    if (formula == FORMULA_NONE) {
        state->refusal = "an exact result would need float64";
    }
    if (step->operand_count == 1 && !(step->op->inputs->flags & LNR_VARIADIC)) {
        return apply(state, like, formula, x, x);
    }
    for (int i = 1; i < step->operand_count; i++) {
        x = apply(state, like, formula, x, fetch(state, step, i));
    }
    if (strcmp(step->op->name, "Mean") == 0) {
        state->result->arguments.settings[like.step][0] += (float)step->operand_count;
        return apply(state, like, FORMULA_average, x, x);
    }
    return x;
}

static int translate_step(translator *state, int index) {
    const lnr_chain_step *step = &state->chain->steps[index];
    const char *name = step->op->name;
    int last = step->operands[step->operand_count - 1];
    lnr_dtype source = last < 0 ? step->dtype : lnr_chain_type_of(state->chain, last);
    chain_instruction like = {
        .type = type_of(step->dtype), .source = type_of(source), .step = index};
    memcpy(state->result->arguments.settings[index], step->settings, sizeof step->settings);
    int x = fetch(state, step, 0);
    if (strcmp(name, "Cast") == 0) {
        int formula = formula_of_cast(like.source, like.type);
        return formula == FORMULA_NONE ? x : apply(state, like, formula, x, x);
    }
    if (strcmp(name, "Where") == 0) {
        like.formula = FORMULA_choose;
        for (int i = 0; i < 3; i++) {
            like.operands[i] = i ? fetch(state, step, i) : x;
        }
        return emit(state, like);
    }
    return (strcmp(name, "Clip") == 0 ? translate_clip : translate_fold)(state, step, like, x);
}

// Registers ---------------------------------------------------------------------------------------

static bool is_read_after(const lnr_gpu_chain *chain, int value, int position) {
    for (int i = position + 1; i < chain->arguments.instruction_count; i++) {
        const chain_instruction *reader = &chain->values[i];
        for (int k = 0; reader->formula != FORMULA_LOAD && k < 3; k++) {
            if (reader->operands[k] == value) {
                return true;
            }
        }
    }
    return false;
}

static const char *assign_registers(lnr_gpu_chain *chain) {
    chain_instruction *all = chain->arguments.instructions;
    unsigned busy = 0;
    for (int i = 0; i < chain->arguments.instruction_count; i++) {
        all[i] = chain->values[i];
        for (int k = 0; all[i].formula != FORMULA_LOAD && k < 3; k++) {
            int value = all[i].operands[k];
            all[i].operands[k] = all[value].target;
            busy &= is_read_after(chain, value, i) ? ~0U : ~(1U << all[value].target);
        }
        all[i].target = __builtin_ctz(~busy);
        if (all[i].target == INTERPRETER_REGISTERS) {
            return "the chain keeps too many values at once";
        }
        busy |= 1U << all[i].target;
    }
    return NULL;
}

const char *lnr_gpu_chain_translate(const lnr_chain *chain, lnr_gpu_chain *translation) {
    *translation = (lnr_gpu_chain){chain->input_count};
    translator state = {chain, translation};
    for (int value = 0; value < chain->input_count + chain->step_count; value++) {
        lnr_dtype dtype = lnr_chain_type_of(chain, value);
        if (dtypes[type_of(dtype)] != dtype || dtype == LNR_UNKNOWN_DTYPE) {
            return "it has only float32, float16, bfloat16, bool, and integers of 8 to 64 bits";
        }
        state.instruction_of[value] = NOT_YET;
    }
    for (int s = 0; s < chain->step_count; s++) {
        const lnr_chain_step *step = &chain->steps[s];
        int value = chain->input_count + s;
        translation->arguments.output_type = type_of(step->dtype);
        state.instruction_of[value] = translate_step(&state, s);
        state.is_unrounded[value] =
            is_half(translation->arguments.output_type) && strcmp(step->op->name, "Cast") != 0;
    }
    return state.refusal ? state.refusal : assign_registers(translation);
}
