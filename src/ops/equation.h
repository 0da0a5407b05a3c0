// Reads Einsum's equations.
//
// A label is a number: first the letters, in the order of their codes, and then the axes that an
// ellipsis stands for. Those count from the last, so that ellipses of unequal ranks broadcast.

#ifndef LNR_OPS_EQUATION_H
#define LNR_OPS_EQUATION_H

#include "ops/op.h"

enum { LNR_LETTERS = 52, LNR_LABELS = LNR_LETTERS + LNR_MAX_RANK };

// A bit for each label.
typedef uint64_t lnr_labels;

#define LNR_LABEL(label) ((lnr_labels)1 << (label))

// The labels of one tensor's axes.
typedef struct lnr_subscripts {
    int rank;
    uint8_t labels[LNR_MAX_RANK];
} lnr_subscripts;

lnr_labels lnr_subscripts_labels(const lnr_subscripts *subscripts);

// The first axis that has the label, or -1.
int lnr_subscripts_find(const lnr_subscripts *subscripts, int label);

// An equation as far as it has been read: each input in turn, and then the output.
typedef struct lnr_equation {
    const char *text, *rest;
    int inputs;
    lnr_labels seen, repeated;
    bool open; // An ellipsis stood for an unknown number of axes.
} lnr_equation;

lnr_equation lnr_equation_of(const lnr_node *node);

// `rank` may be unknown. Without an ellipsis, the subscripts then tell it.
LNR_MUST_USE lnr_status *lnr_equation_read_input(lnr_equation *equation, int rank,
                                                 lnr_subscripts *subscripts);

LNR_MUST_USE lnr_status *lnr_equation_read_output(lnr_equation *equation,
                                                  lnr_subscripts *subscripts);

// "'i'", or "an axis of the ellipsis".
lnr_phrase lnr_label_phrase(int label);

// Spells Einsum out in matrix products, unless a rank is open or would grow too large.
void lnr_expand_einsum(lnr_expansion *expansion);

#endif
