// Reads the two ways in which attributes describe trees, and checks every length and index.

#ifndef LNR_OPS_ML_READ_TREES_H
#define LNR_OPS_ML_READ_TREES_H

#include "ops/ml/forest.h"

// Each fills in `trees`, whose `target_count` is set, with arrays from `scratch`.
typedef lnr_status *lnr_tree_reader(const lnr_node *node, lnr_arena *scratch, lnr_trees *trees);

// For TreeEnsemble, whose nodes and leaves refer to each other by position.
lnr_tree_reader lnr_read_trees_by_position;

// For TreeEnsembleClassifier and TreeEnsembleRegressor, which name them by a tree and a node.
lnr_tree_reader lnr_read_trees_by_id;

#endif
