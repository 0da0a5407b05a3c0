// Spells the branches of trees as the forks of a lanner.Forest, and proves that every path ends.

#include "ops/ml/forest.h"

#include <inttypes.h>
#include <math.h>

#include "ops/families.h"
#include "ops/ml/scores.h"

// Forks -------------------------------------------------------------------------------------------

// Each branch becomes the fork of the same position, and may lead on to extra ones at the end.
static int64_t extra_forks(const lnr_branch *branch) {
    if (branch->mode == LNR_BRANCH_MEMBER) {
        return 2 * branch->members.shape[0];
    }
    return branch->mode == LNR_BRANCH_EQ || branch->mode == LNR_BRANCH_NEQ;
}

// A fork for one of the four inequalities. If a missing value is to pass, it tests the opposite.
static lnr_fork compare(lnr_branch branch) {
    bool is_strict = branch.mode == LNR_BRANCH_LT || branch.mode == LNR_BRANCH_GT;
    bool is_greater = branch.mode == LNR_BRANCH_GTE || branch.mode == LNR_BRANCH_GT;
    bool opposite = branch.missing_passes;
    lnr_fork fork = {.feature = (int32_t)branch.feature,
                     .negated = is_greater != opposite,
                     .next = {branch.next[opposite], branch.next[!opposite]}};
    fork.threshold = fork.negated ? -branch.threshold : branch.threshold;
    if (isnan(fork.threshold) && opposite) {
        fork.threshold = INFINITY; // No number passes the branch, so all pass its opposite.
    } else if (is_strict != opposite) {
        fork.threshold = fork.threshold == -INFINITY ? NAN : nextafter(fork.threshold, -INFINITY);
    }
    return fork;
}

// Equality is at most and then at least. Gives the first fork, and adds the second.
static lnr_fork equate(lnr_branch branch, lnr_fork *forks, int32_t *count) {
    branch.mode = LNR_BRANCH_GTE;
    forks[*count] = compare(branch);
    branch.mode = LNR_BRANCH_LEQ;
    branch.next[1] = (*count)++;
    return compare(branch);
}

// Each member that does not match leads on to the next. The first fork, which no number passes,
// deals with a missing value.
static lnr_fork search_members(lnr_branch branch, lnr_fork *forks, int32_t *count) {
    for (int64_t i = branch.members.shape[0]; i-- > 0;) {
        branch.threshold = lnr_load_float(branch.members.dtype, branch.members.data, i);
        lnr_fork first = equate(branch, forks, count);
        branch.next[0] = (*count)++;
        forks[branch.next[0]] = first;
    }
    branch.mode = LNR_BRANCH_LEQ;
    branch.threshold = NAN;
    return compare(branch);
}

static lnr_fork spell(lnr_branch branch, lnr_fork *forks, int32_t *count) {
    switch (branch.mode) {
    case LNR_BRANCH_EQ:
        return equate(branch, forks, count);
    case LNR_BRANCH_NEQ:
        return equate((lnr_branch){.feature = branch.feature,
                                   .threshold = branch.threshold,
                                   .next = {branch.next[1], branch.next[0]}},
                      forks, count);
    case LNR_BRANCH_MEMBER:
        return search_members(branch, forks, count);
    default:
        return compare(branch);
    }
}

// Depths ------------------------------------------------------------------------------------------

enum { UNSEEN = 0, ON_PATH = -1 };

static int32_t depth_at(const int32_t *depths, lnr_link link) {
    return link < 0 ? 0 : depths[link];
}

// Finds the depth of each fork below `root`. `path` has room for all forks. Fails on a cycle.
static bool measure(const lnr_fork *forks, lnr_link root, int32_t *depths, lnr_link *path) {
    int64_t length = 0;
    if (root >= 0 && depths[root] == UNSEEN) {
        path[length++] = root;
    }
    while (length > 0) {
        lnr_link at = path[length - 1];
        const lnr_link *next = forks[at].next;
        depths[at] = ON_PATH;
        int32_t below[2] = {depth_at(depths, next[0]), depth_at(depths, next[1])};
        if (below[0] == ON_PATH || below[1] == ON_PATH) {
            return false;
        }
        int side = next[1] >= 0 && below[1] == UNSEEN;
        if (next[side] >= 0 && below[side] == UNSEEN) {
            path[length++] = next[side];
        } else {
            depths[path[--length]] = 1 + (int32_t)lnr_max(below[0], below[1]);
        }
    }
    return true;
}

static lnr_status *measure_trees(const lnr_trees *trees, const lnr_fork *forks, int64_t fork_count,
                                 lnr_arena *scratch, int32_t *tree_depths) {
    int32_t *depths = LNR_ARENA_NEW(scratch, int32_t, (size_t)fork_count);
    lnr_link *path = LNR_ARENA_NEW(scratch, lnr_link, (size_t)fork_count);
    if (scratch->exhausted) {
        return lnr_out_of_memory();
    }
    for (int64_t i = 0; i < trees->root_count; i++) {
        if (!measure(forks, trees->roots[i], depths, path)) {
            return lnr_refuse("tree %" PRId64 " has a cycle", i);
        }
        tree_depths[i] = depth_at(depths, trees->roots[i]);
    }
    return NULL;
}

// The node ----------------------------------------------------------------------------------------

static lnr_status *survey(const lnr_trees *trees, int64_t *fork_count, int64_t *feature_count) {
    *fork_count = trees->branch_count;
    *feature_count = 0;
    for (int64_t i = 0; i < trees->branch_count; i++) {
        const lnr_branch *branch = &trees->branches[i];
        if (branch->feature < 0 || branch->feature >= INT32_MAX) {
            return lnr_refuse("a node tests feature %" PRId64 ", which cannot exist",
                              branch->feature);
        }
        *fork_count += extra_forks(branch);
        *feature_count = lnr_max(*feature_count, branch->feature + 1);
    }
    return NULL;
}

lnr_value *lnr_expand_forest(lnr_expansion *expansion, lnr_value *x, const lnr_trees *trees,
                             lnr_arena *scratch) {
    int64_t fork_count, feature_count;
    if (!x || (expansion->status = survey(trees, &fork_count, &feature_count))) {
        return NULL;
    }
    lnr_graph *graph = expansion->node->graph;
    void *fork_bytes, *tree_depths;
    int64_t vote_bytes = trees->vote_count * (int64_t)sizeof(lnr_vote);
    lnr_value *inputs[] = {
        x,
        lnr_expand_zeros(expansion, LNR_UINT8, fork_count * (int64_t)sizeof(lnr_fork), &fork_bytes),
        lnr_graph_add_constant(graph, LNR_UINT8, 1, &vote_bytes, trees->votes),
        lnr_graph_add_constant(graph, LNR_INT32, 1, &trees->root_count, trees->roots),
        lnr_expand_zeros(expansion, LNR_INT32, trees->root_count, &tree_depths),
    };
    if ((expansion->status = lnr_graph_status(graph))) {
        return NULL;
    }
    lnr_fork *forks = fork_bytes;
    int32_t count = (int32_t)trees->branch_count;
    for (int64_t i = 0; i < trees->branch_count; i++) {
        forks[i] = spell(trees->branches[i], forks, &count);
    }
    expansion->status = measure_trees(trees, forks, fork_count, scratch, tree_depths);
    lnr_value *scores = lnr_expand(expansion, "lanner.Forest", inputs, LNR_COUNT(inputs),
                                   LNR_WITH(LNR_SET_INT("features", feature_count),
                                            LNR_SET_INT("targets", trees->target_count),
                                            LNR_SET_INT("aggregate", trees->aggregate)));
    return trees->aggregate == LNR_AGGREGATE_AVERAGE
               ? lnr_expand_with(expansion, "Div", scores, (double)lnr_max(trees->root_count, 1))
               : scores;
}

static lnr_status *infer_forest(lnr_infer *infer) {
    lnr_dim found = infer->inputs[0]->shape[1];
    int64_t needed = lnr_node_int(infer->node, "features");
    if (lnr_dim_provably_less(found, lnr_dim_of(needed))) {
        return lnr_refuse("X has %s features, but the trees test feature %" PRId64,
                          lnr_dim_phrase(found).text, needed - 1);
    }
    return lnr_infer_scores(infer, &infer->outputs[0], lnr_node_int(infer->node, "targets"));
}

const lnr_op lnr_ml_forest_ops[] = {
    {
        "lanner.Forest",
        .inputs = LNR_FORMALS({"X", LNR_T}, {"forks", LNR_U}, {"votes", LNR_U}, {"roots", LNR_V},
                              {"depths", LNR_V}),
        .outputs = LNR_FORMALS({"Y", LNR_T}),
        .types = {LNR_ONLY(LNR_FLOAT32) | LNR_ONLY(LNR_FLOAT64), LNR_ONLY(LNR_UINT8),
                  LNR_ONLY(LNR_INT32)},
        .parameters = LNR_PARAMETERS(LNR_NEEDS("features", INT), LNR_NEEDS("targets", INT),
                                     LNR_NEEDS("aggregate", INT)),
        .infer = infer_forest,
    },
    {0},
};
