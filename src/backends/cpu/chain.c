// Compiles a lanner.Chain into a formula.

#include "backends/cpu/formula.h"

#include <math.h>

typedef struct listing {
    int input_count, count;
    lnr_instruction instructions[LNR_CHAIN_STEPS];
    int reads[LNR_CHAIN_INPUTS + LNR_CHAIN_STEPS];   // Of each of the chain's values,
    int numbers[LNR_CHAIN_INPUTS + LNR_CHAIN_STEPS]; // and its number in the formula.
} listing;

// Asks what a node of the step's operator would be, with the chain's constants for its inputs.
static bool translate(const lnr_node *node, const lnr_chain *chain, const lnr_chain_step *step,
                      lnr_instruction *instruction) {
    lnr_value results[LNR_CHAIN_INPUTS], output = {.type = {step->dtype}};
    lnr_use inputs[LNR_CHAIN_INPUTS] = {0};
    for (int i = 0; i < step->operand_count; i++) {
        int operand = step->operands[i];
        if (operand >= chain->input_count) {
            results[i] = (lnr_value){.type = {lnr_chain_type_of(chain, operand)}};
            inputs[i].value = &results[i];
        } else if (operand != LNR_CHAIN_ABSENT) {
            inputs[i].value = lnr_node_input(node, operand);
        }
    }
    lnr_attribute attributes[LNR_CHAIN_SETTINGS];
    lnr_node alone = lnr_chain_step_node(step, attributes, (lnr_value *[]){&output});
    alone.inputs = inputs;
    return lnr_instruction_of(&alone, instruction);
}

static bool is_binary(const lnr_instruction *instruction, lnr_binary_kind kind) {
    return instruction->form == LNR_BINARY_FORM && instruction->binary == kind;
}

// Makes one instruction of a product and the sum, and then the clip, that alone reads it.
static bool merge(lnr_instruction *previous, int result, const lnr_instruction *next) {
    bool is_first = next->operands[0] == result;
    if (is_binary(previous, LNR_BINARY_MUL) && is_binary(next, LNR_BINARY_ADD) &&
        (is_first || next->operands[1] == result)) {
        previous->form = LNR_AFFINE_FORM;
        previous->operands[previous->operand_count++] = next->operands[is_first];
        previous->unary = (lnr_unary){LNR_UNARY_CLIP, -INFINITY, INFINITY};
        return true;
    }
    if (previous->form == LNR_AFFINE_FORM && previous->unary.alpha == -INFINITY &&
        previous->unary.beta == INFINITY && next->form == LNR_UNARY_FORM &&
        next->unary.kind == LNR_UNARY_CLIP && is_first) {
        previous->unary = next->unary;
        return true;
    }
    return false;
}

static bool compile(const lnr_node *node, listing *code) {
    lnr_chain chain;
    lnr_chain_read(node, &chain);
    *code = (listing){chain.input_count};
    for (int i = 0; i < chain.input_count; i++) {
        code->numbers[i] = i;
    }
    for (const lnr_chain_step *step = chain.steps; step < chain.steps + chain.step_count; step++) {
        for (int i = 0; i < step->operand_count; i++) {
            if (step->operands[i] != LNR_CHAIN_ABSENT) {
                code->reads[step->operands[i]]++;
            }
        }
    }
    for (int s = 0; s < chain.step_count; s++) {
        lnr_instruction *next = &code->instructions[code->count];
        if (!translate(node, &chain, &chain.steps[s], next)) {
            return false;
        }
        for (int i = 0; i < next->operand_count; i++) {
            next->operands[i] = code->numbers[chain.steps[s].operands[i]];
        }
        int value = chain.input_count + s;
        if (s == 0 || code->reads[value - 1] > 1 ||
            !merge(next - 1, code->numbers[value - 1], next)) {
            code->count++;
        }
        code->numbers[value] = chain.input_count + code->count - 1;
    }
    return true;
}

static bool compiles(const lnr_node *node) {
    listing code;
    return compile(node, &code);
}

// "Mul+Add+Relu".
static const char *name_of(const lnr_node *node, lnr_arena *arena) {
    lnr_strings operators = lnr_node_strings(node, "operators");
    size_t size = 0;
    for (int64_t s = 0; s < operators.count; s++) {
        size += operators.items[s].size + 1;
    }
    char *name = LNR_ARENA_NEW(arena, char, size), *end = name;
    for (int64_t s = 0; name && s < operators.count; s++) {
        memcpy(end, operators.items[s].data, operators.items[s].size);
        end += operators.items[s].size;
        *end++ = s + 1 < operators.count ? '+' : '\0';
    }
    return name;
}

static lnr_status *prepare_chain(lnr_preparation *preparation) {
    listing code;
    compile(preparation->node, &code);
    lnr_formula *formula =
        lnr_formula_finish(preparation->arena, code.input_count, code.instructions, code.count);
    if (!formula || !(formula->name = name_of(preparation->node, preparation->arena))) {
        return lnr_out_of_memory();
    }
    preparation->prepared = formula;
    return NULL;
}

const lnr_kernel lnr_cpu_chain_kernels[] = {
    {"lanner.Chain", LNR_CHAIN_TYPES, lnr_run_formula, .accepts = compiles,
     .prepare = prepare_chain, .resize = lnr_resize_formula,
     .strides = {LNR_PLAIN_ROWS, LNR_PLAIN_ROWS, LNR_PLAIN_ROWS, LNR_PLAIN_ROWS}, .in_place = true},
    {0},
};
