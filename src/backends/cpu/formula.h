// A formula: a few element-wise instructions, taken in turn on each tile of a result. What passes
// between them never leaves the level 1 cache.

#ifndef LNR_BACKENDS_CPU_FORMULA_H
#define LNR_BACKENDS_CPU_FORMULA_H

#include "backends/cpu/loops.h"
#include "backends/cpu/quantize.h"
#include "ops/chain.h"

typedef enum lnr_form {
    LNR_UNARY_FORM,
    LNR_BINARY_FORM,
    LNR_AFFINE_FORM,
    LNR_CONVERSION_FORM,
    LNR_LOOP_FORM
} lnr_form;

typedef struct lnr_instruction {
    lnr_form form;
    lnr_unary unary; // For the affine form, the clip that ends it.
    lnr_binary_kind binary;
    lnr_conversion conversion;
    const lnr_loop_row *loop;

    // Values are numbered as in a chain: the node's inputs, and then each instruction's result.
    int operand_count;
    int operands[LNR_LOOP_OPERANDS];

    int buffer; // That its result is kept in. `lnr_formula_finish` sets it.
} lnr_instruction;

typedef struct lnr_formula {
    const char *name;
    int input_count, instruction_count;
    int buffer_count;     // For the results of instructions.
    unsigned read_inputs; // A bit for each input that is an operand,
    unsigned flat_inputs; // and for each that is one of an instruction that follows no strides.
    lnr_instruction instructions[];
} lnr_formula;

// Gives NULL for want of memory.
lnr_formula *lnr_formula_finish(lnr_arena *arena, int input_count,
                                const lnr_instruction *instructions, int count);

// The instruction that does an element-wise node's work, with the node's inputs as its operands.
// Returns whether there is one.
bool lnr_instruction_of(const lnr_node *node, lnr_instruction *instruction);

// The parts of a kernel whose `prepare` makes a formula.
lnr_status *lnr_resize_formula(lnr_call *call);
lnr_status *lnr_run_formula(const lnr_call *call);

#endif
