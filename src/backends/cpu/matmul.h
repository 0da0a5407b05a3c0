// What the matrix products of all types share: how a node's operands become a batch of products.

#ifndef LNR_BACKENDS_CPU_MATMUL_H
#define LNR_BACKENDS_CPU_MATMUL_H

#include "backends/cpu/pack.h"

lnr_matrices lnr_matmul_matrices(const lnr_node *node, const lnr_view *b);

// Gives where each product's A starts, and sets where the rows lie from there.
lnr_view lnr_matmul_batch(const lnr_view *a, const lnr_matrices *b, const lnr_view *output,
                          lnr_view *rows);

#endif
