// The engine's operator for several element-wise nodes in one.
//
// lanner.Chain (inputs...) -> Y
//     Broadcasts the inputs to the shape of Y, and takes a list of steps at each position. Values
//     are numbered from 0: the inputs, and then each step's result. The last of them is Y.
//
//     operators   For each step, a standard operator that is LNR_ELEMENTWISE.
//     types       For each step, the element type of its result.
//     arities     For each step, its number of operands.
//     operands    Those of every step in turn, as numbers of values, or -1 where one is absent.
//     settings    Two for each step: its first attributes, in the order of its operator's row. A
//                 string is given as its position among the choices.
//
//     A float16 or bfloat16 result may keep the precision of float32 on its way to a step whose own
//     result has the same type, unless either step is a Cast.

#ifndef LNR_OPS_CHAIN_H
#define LNR_OPS_CHAIN_H

#include "ops/op.h"

#define LNR_CHAIN_INPUTS 8 // The most that a chain has, and the most operands of one step.
#define LNR_CHAIN_STEPS 24
#define LNR_CHAIN_SETTINGS 2
#define LNR_CHAIN_ABSENT (-1)

#define LNR_CHAIN_TYPES (LNR_NUMBERS | LNR_ONLY(LNR_BOOL))

typedef struct lnr_chain_step {
    const lnr_op *op;
    lnr_dtype dtype;
    int operand_count;
    int operands[LNR_CHAIN_INPUTS];
    float settings[LNR_CHAIN_SETTINGS];
} lnr_chain_step;

typedef struct lnr_chain {
    int input_count, step_count;
    lnr_dtype input_types[LNR_CHAIN_INPUTS];
    lnr_chain_step steps[LNR_CHAIN_STEPS];
} lnr_chain;

// Whether an inferred node provably means the same as a step of a chain.
bool lnr_chain_admits(const lnr_node *node);

// Whether it converts between float32 and a 16-bit float, or codes of 8 bits.
bool lnr_node_is_conversion(const lnr_node *node);

// Whether it is also a step that the CPU's tuned kernel takes.
bool lnr_chain_admits_on_host(const lnr_node *node);

// The step for an element-wise node, as yet without operands.
lnr_chain_step lnr_chain_step_of(const lnr_node *node);

// Turns a step's settings back into attributes, and returns how many there are.
int lnr_chain_step_attributes(const lnr_chain_step *step,
                              lnr_attribute attributes[LNR_CHAIN_SETTINGS]);

// A node that stands for a step, with `attributes` as room for its own. It has no `inputs` yet.
lnr_node lnr_chain_step_node(const lnr_chain_step *step,
                             lnr_attribute attributes[LNR_CHAIN_SETTINGS], lnr_value **output);

// Reads a lanner.Chain, or as a chain of one any other element-wise node with few enough inputs.
void lnr_chain_read(const lnr_node *node, lnr_chain *chain);

// Sets the attributes of a lanner.Chain.
void lnr_chain_write(lnr_node *node, const lnr_chain *chain);

static inline lnr_dtype lnr_chain_type_of(const lnr_chain *chain, int value) {
    return value < chain->input_count ? chain->input_types[value]
                                      : chain->steps[value - chain->input_count].dtype;
}

#endif
