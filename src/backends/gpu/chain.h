// Chains of element-wise operators as a GPU takes them: lists of instructions, each of which loads
// an input or applies one of kernels/formulas.h. They are interpreted, or written out and compiled.

#ifndef LNR_BACKENDS_GPU_CHAIN_H
#define LNR_BACKENDS_GPU_CHAIN_H

#include "backends/gpu/gpu.h"
#include "backends/gpu/kernels/chain.h"
#include "backends/gpu/kernels/formulas.h"
#include "ops/chain.h"

// The `detail` of an operator's row in `lnr_gpu_elementwise_kernels`. The second of each pair is
// for an operator whose first setting chooses another formula.
typedef struct lnr_gpu_formulas {
    int real[2];
    int whole[2]; // For integers and bools.
} lnr_gpu_formulas;

// The last instruction gives the output.
typedef struct lnr_gpu_chain {
    int input_count;
    bool has_integers, may_fault;
    chain_arguments arguments; // All but the layout.

    // The same instructions, whose operands are the numbers of earlier ones in place of registers.
    // Spare operands repeat the first.
    chain_instruction values[CHAIN_INSTRUCTIONS];
} lnr_gpu_chain;

// Gives NULL, or a literal that says why the kernels cannot take the chain. The first setting of a
// Mean counts the terms that an earlier launch has added to its first operand.
const char *lnr_gpu_chain_translate(const lnr_chain *chain, lnr_gpu_chain *translation);

// Writes the kernel "compiled_chain". Of the layout it assumes the rank, which operands are packed,
// which are broadcast along the rows, and whether the rows end evenly, but no size.
void lnr_gpu_chain_write(const lnr_gpu_chain *chain, const chain_layout *layout, int lanes,
                         lnr_text *text);

// One launch of a chain, for one set of shapes.
typedef struct lnr_gpu_chain_plan {
    lnr_gpu_launch launch;
    chain_arguments arguments;
} lnr_gpu_chain_plan;

// `views` are the output's and then the inputs', which are changed. Sets the task's `algorithm`.
LNR_MUST_USE lnr_status *lnr_gpu_chain_plan_launch(lnr_task *task, const lnr_gpu_chain *chain,
                                                   lnr_view *views, lnr_gpu_chain_plan *plan);

#endif
