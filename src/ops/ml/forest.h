// lanner.Forest, the one form that the three tree operators take at load.
//
// Every mode of branching, and every rule for missing values, is spelt with one test: whether a
// feature, or its negation, is at most a threshold. NaN fails it. Trees may share forks, but have
// no cycles, and every link and target is in range.

#ifndef LNR_OPS_ML_FOREST_H
#define LNR_OPS_ML_FOREST_H

#include "ops/expand.h"

// The position of a fork, or the complement (~) of that of a leaf's first vote.
typedef int32_t lnr_link;

typedef struct lnr_fork {
    double threshold;
    int32_t feature;
    int32_t negated;
    lnr_link next[2]; // After failing the test, and after passing it.
} lnr_fork;

// A leaf is a run of votes. One that has none to give has one for LNR_NO_TARGET.
typedef struct lnr_vote {
    double weight;
    int32_t target;
    int32_t is_last;
} lnr_vote;

#define LNR_NO_TARGET (-1)

// Numbered as TreeEnsemble numbers them. To the forest itself an average is a sum.
typedef enum lnr_aggregate {
    LNR_AGGREGATE_AVERAGE,
    LNR_AGGREGATE_SUM,
    LNR_AGGREGATE_MIN,
    LNR_AGGREGATE_MAX,
} lnr_aggregate;

// The node's inputs. The forks and the votes are the bytes of arrays of the structures above, and
// the depths are the most forks on a path from each root.
enum { LNR_FOREST_X, LNR_FOREST_FORKS, LNR_FOREST_VOTES, LNR_FOREST_ROOTS, LNR_FOREST_DEPTHS };

// The rest is for building one
// ---------------------------------------------------------------------

// Numbered as TreeEnsemble numbers them.
typedef enum lnr_branch_mode {
    LNR_BRANCH_LEQ,
    LNR_BRANCH_LT,
    LNR_BRANCH_GTE,
    LNR_BRANCH_GT,
    LNR_BRANCH_EQ,
    LNR_BRANCH_NEQ,
    LNR_BRANCH_MEMBER,
} lnr_branch_mode;

// An inner node as a file has it. Its links lead to branches instead of forks.
typedef struct lnr_branch {
    lnr_branch_mode mode;
    int64_t feature;
    double threshold;
    lnr_view members; // For LNR_BRANCH_MEMBER.
    bool missing_passes;
    lnr_link next[2];
} lnr_branch;

// Trees as a file has them. Their links and targets have been checked.
typedef struct lnr_trees {
    lnr_branch *branches;
    lnr_vote *votes;
    lnr_link *roots;
    int64_t branch_count, vote_count, root_count, target_count;
    lnr_aggregate aggregate;
} lnr_trees;

// The most branches, members or votes, so that links to all that is made of them fit their type.
#define LNR_MAX_TREE_ITEMS (1 << 26)

// Adds the nodes that aggregate the trees' votes for each row of `x`. It refuses cycles.
lnr_value *lnr_expand_forest(lnr_expansion *expansion, lnr_value *x, const lnr_trees *trees,
                             lnr_arena *scratch);

#endif
