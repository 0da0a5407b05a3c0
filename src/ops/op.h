// The operator table. One row declares an operator in its newest form; nodes written for older
// opsets are upgraded on import, so that nothing else knows of versions.

#ifndef LNR_OPS_OP_H
#define LNR_OPS_OP_H

#include "ir/graph.h"

#define LNR_OLDEST_OPSET 1
#define LNR_NEWEST_OPSET 29

typedef struct lnr_infer lnr_infer;
typedef struct lnr_expansion lnr_expansion;

// Formals that name the same variable have the same element type.
typedef enum lnr_type_variable {
    LNR_T,
    LNR_U,
    LNR_V,
    LNR_W,
    LNR_X,
    LNR_Y,
    LNR_TYPE_VARIABLES
} lnr_type_variable;

enum lnr_formal_flag {
    LNR_OMISSIBLE = 1 << 0,
    LNR_VARIADIC = 1 << 1,      // The last formal stands for one or more.
    LNR_DECIDES_SHAPE = 1 << 2, // The shape rule, or the view, reads this input's elements.
    LNR_SHAPE_ONLY = 1 << 3,    // Nothing reads this input's elements.
    LNR_UNTIED = 1 << 4,        // Each actual may have any of the variable's types.
};

// One input or output in an operator's signature.
typedef struct lnr_formal {
    const char *name;
    lnr_type_variable type;
    unsigned flags;
} lnr_formal;

typedef enum lnr_presence { LNR_DEFAULTED, LNR_MAY_BE_ABSENT, LNR_REQUIRED } lnr_presence;

// One attribute in an operator's signature.
typedef struct lnr_parameter {
    lnr_attribute attribute; // Its name and kind, and its default if it has one.
    lnr_presence presence;
    const char *const *choices; // The strings that it may be, if they are limited.
} lnr_parameter;

enum lnr_op_flag {
    // Each output element comes from the inputs' elements at its position, after broadcasting.
    LNR_ELEMENTWISE = 1 << 0,
    // Output 0 is the elements of input 0, in the same order.
    LNR_RESHAPES = 1 << 1,
    // The shape rule has something to say when input 0 has an unknown rank. Without this it is not
    // called then, and the outputs get their element types alone.
    LNR_ANY_RANK = 1 << 2,
    // Only the kernel can tell the outputs' shapes, so it makes them itself, with `lnr_call_make`.
    // On integers the rule still checks the inputs, and what it says of the outputs is ignored.
    LNR_SIZED_BY_DATA = 1 << 3,
    // The same inputs may give other outputs next time, so a node is neither folded nor merged.
    LNR_IMPURE = 1 << 4,
    // It runs subgraphs, as ops/control.h describes.
    LNR_CONTROL = 1 << 5,
};

typedef struct lnr_op {
    const char *name; // With its domain, unless that is the standard one.
    int since;        // The first opset that has it, or 0 outside the standard domain.
    int until;        // The last opset that has it, or 0.
    unsigned flags;
    const lnr_formal *inputs;
    const lnr_formal *outputs;
    lnr_dtypes types[LNR_TYPE_VARIABLES];
    const lnr_parameter *parameters;

    // Optional. Rewrites a node as read from a file of the given opset into the row's form. It runs
    // before the node is checked, when its inputs' types have been inferred. It may add nodes
    // before this one, in their newest forms, and may change this one's operator or remove it.
    lnr_status *(*upgrade)(lnr_node *node, int64_t opset);

    // Optional. For an input of unknown rank, gives the only rank that the attributes and the other
    // inputs allow, or LNR_UNKNOWN_RANK. The shape rule then sees that rank, with unknown sizes.
    int64_t (*imply_rank)(const lnr_infer *infer, int index);

    // The shape rule. It runs on symbols at load, and on integers whenever input shapes change.
    lnr_status *(*infer)(lnr_infer *infer);

    // Optional. At load, when output 0 is an integer or bool tensor with a known count of at most
    // LNR_MAX_CARRIED, works out its elements from the inputs'. Returns whether it could. For an
    // operator with a `view`, the engine does this itself, for every output.
    bool (*carry)(const lnr_infer *infer, lnr_dim *elements);

    // For an operator whose outputs only address the elements of input 0 anew. Given the shape of
    // output `index`, sets its strides and returns the offset of its first element. Of the inputs'
    // data it may read only what decides shapes. Such an operator needs no kernel of its own.
    int64_t (*view)(const lnr_node *node, const lnr_view *const *inputs, int index,
                    lnr_view *output);

    // Optional. When a session loads an inferred node, spells it out in simpler operators: see
    // ops/expand.h. An operator that always does so needs no kernel.
    void (*expand)(lnr_expansion *expansion);
} lnr_op;

// The lists in a row, and the rows of a family, end in an entry without a name.
#define LNR_FORMALS(...) ((const lnr_formal[]){__VA_ARGS__, {0}})
#define LNR_PARAMETERS(...) ((const lnr_parameter[]){__VA_ARGS__, {{0}}})

// clang-format off
#define LNR_INT(name, value) {{name, LNR_ATTRIBUTE_INT, .integer = (value)}, LNR_DEFAULTED}
#define LNR_FLOAT(name, value) {{name, LNR_ATTRIBUTE_FLOAT, .real = (value)}, LNR_DEFAULTED}
#define LNR_MAYBE(name, kind) {{name, LNR_ATTRIBUTE_##kind}, LNR_MAY_BE_ABSENT}
#define LNR_NEEDS(name, kind) {{name, LNR_ATTRIBUTE_##kind}, LNR_REQUIRED}
// The first choice is the default.
#define LNR_CHOICE(name, first, ...)                                                               \
    {{name, LNR_ATTRIBUTE_STRING, .string = (first)}, LNR_DEFAULTED,                               \
     (const char *const[]){first, __VA_ARGS__, NULL}}
// clang-format on

// The rows of one family of the table, or NULL past the last.
const lnr_op *lnr_op_family(size_t index);

// Gives NULL for an operator that Lanner lacks.
const lnr_op *lnr_op_find(const char *name);

// The row of a node that may be yet to be checked: a user's, the table's, or NULL.
const lnr_op *lnr_node_find_op(const lnr_node *node);

// Gives NULL if the operator has no such attribute.
const lnr_parameter *lnr_op_parameter(const lnr_op *op, const char *name);

int lnr_formal_count(const lnr_formal *formals);

// The formal at `index`, or the last, variadic one past the end.
const lnr_formal *lnr_formal_at(const lnr_formal *formals, int index);

// The number of a checked node's formal or actual inputs or outputs, whichever is more. Rules and
// kernels get arrays of these lengths, so that they can look for an optional one without a check.
int lnr_node_input_width(const lnr_node *node);
int lnr_node_output_width(const lnr_node *node);

// The formal that describes input `index` of a checked node.
const lnr_formal *lnr_node_formal(const lnr_node *node, int index);

// Whether a checked node's outputs are plain elements, of shapes that its rule gives, which the
// same inputs always lead to. Only such a node may be computed ahead of a run.
bool lnr_node_is_foldable(const lnr_node *node);

// Counts a negative axis from the end, once a shape rule has accepted it.
static inline int lnr_axis(int64_t axis, int rank) {
    return (int)(axis < 0 ? axis + rank : axis);
}

// The position of a checked node's string attribute among its choices.
int lnr_node_choice(const lnr_node *node, const char *name);

// Finds the node's row, holds its inputs, outputs and attributes to it, and adds the defaults.
LNR_MUST_USE lnr_status *lnr_node_check(lnr_node *node);

// Checks the node, and infers the types of its outputs from those of its inputs. A node that a
// rewrite has made or changed goes through this. The status names the node.
LNR_MUST_USE lnr_status *lnr_node_infer(lnr_node *node);

// The arithmetic that the definition of the node's operator asks for on these shapes.
double lnr_node_flops(const lnr_node *node, const lnr_view *const *inputs,
                      const lnr_view *const *outputs);

// Roughly the most steps that a reference kernel may take on these shapes, with each byte that it
// writes as one. It is infinite for an operator whose attributes or data can make it take any time.
double lnr_node_effort(const lnr_node *node, const lnr_view *const *inputs,
                       const lnr_view *const *outputs);

// For upgrades: if the node has the attribute, a number or a list, moves it to a constant input of
// the given type. If that is unknown, so are the input's elements.
LNR_MUST_USE lnr_status *lnr_node_attribute_to_input(lnr_node *node, const char *name, int index,
                                                     lnr_dtype dtype);

#endif
