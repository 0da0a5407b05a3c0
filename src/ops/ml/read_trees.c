// Turns the parallel lists of a tree operator into branches, votes and roots.

#include "ops/ml/read_trees.h"

#include <inttypes.h>
#include <math.h>

#include "ops/ml/scores.h"

// Lists that must have one length. After a fault, `status` is set and no more are read.
typedef struct columns {
    const lnr_node *node;
    int64_t length; // That of the first, once it has been read, and until then -1.
    lnr_status *status;
} columns;

// A list may also come as the tensor of the same name with "_as_tensor" after it.
static lnr_view read_list(columns *all, const char *name, bool may_be_absent) {
    lnr_phrase as_tensor = {0};
    lnr_phrase_append(&as_tensor, "%s_as_tensor", name);
    lnr_view list = LNR_NODE_LIST(all->node, name, as_tensor.text);
    all->length = all->length < 0 ? list.shape[0] : all->length;
    if (!all->status && all->length > LNR_MAX_TREE_ITEMS) {
        all->status = lnr_fail(LNR_UNSUPPORTED, "%s has %" PRId64 " items, but %d is the most",
                               name, all->length, LNR_MAX_TREE_ITEMS);
    }
    if (!all->status) {
        all->status = lnr_check_length(name, list, all->length, may_be_absent);
    }
    return list;
}

static const int64_t *read_ints(columns *all, const char *name) {
    return read_list(all, name, false).data;
}

static double number_at(lnr_view list, int64_t index) {
    return lnr_load_float(list.dtype, list.data, index);
}

static lnr_status *check_index(const char *name, int64_t index, int64_t count) {
    if (index < 0 || index >= count) {
        return lnr_refuse("%s holds %" PRId64 ", but must be at least 0 and below %" PRId64, name,
                          index, count);
    }
    return NULL;
}

static lnr_status *allocate(lnr_trees *trees, lnr_arena *scratch, int64_t branches, int64_t votes,
                            int64_t roots) {
    trees->branches = LNR_ARENA_NEW(scratch, lnr_branch, (size_t)branches);
    trees->votes = LNR_ARENA_NEW(scratch, lnr_vote, (size_t)votes);
    trees->roots = LNR_ARENA_NEW(scratch, lnr_link, (size_t)roots);
    return scratch->exhausted ? lnr_out_of_memory() : NULL;
}

// By position -------------------------------------------------------------------------------------

// Takes the next set off the front of `rest`. A NaN ends each, though the last may do without.
static lnr_status *take_members(lnr_view *rest, lnr_view *members) {
    if (rest->shape[0] == 0) {
        return lnr_refuse("membership_values has fewer sets than there are BRANCH_MEMBER nodes");
    }
    int64_t count = 0;
    while (count < rest->shape[0] && !isnan(number_at(*rest, count))) {
        count++;
    }
    *members = *rest;
    members->shape[0] = count;
    count = lnr_min(count + 1, rest->shape[0]);
    rest->data = (char *)rest->data + (size_t)count * lnr_dtype_size(rest->dtype);
    rest->shape[0] -= count;
    return NULL;
}

static lnr_status *read_side(const lnr_node *node, lnr_trees *trees, bool side) {
    const char *name = side ? "nodes_truenodeids" : "nodes_falsenodeids";
    columns all = {node, trees->branch_count};
    const int64_t *ids = read_ints(&all, name);
    const int64_t *is_leaf = read_ints(&all, side ? "nodes_trueleafs" : "nodes_falseleafs");
    LNR_TRY(all.status);
    for (int64_t i = 0; i < all.length; i++) {
        LNR_TRY(check_index(name, ids[i], is_leaf[i] ? trees->vote_count : trees->branch_count));
        trees->branches[i].next[side] = (lnr_link)(is_leaf[i] ? ~ids[i] : ids[i]);
    }
    return NULL;
}

static lnr_status *read_branches(const lnr_node *node, lnr_trees *trees) {
    columns all = {node, trees->branch_count}, sets = {node, -1};
    const int64_t *features = read_ints(&all, "nodes_featureids");
    const int64_t *missing = read_list(&all, "nodes_missing_value_tracks_true", true).data;
    lnr_view modes = read_list(&all, "nodes_modes", false);
    lnr_view splits = read_list(&all, "nodes_splits", false);
    LNR_TRY(all.status);
    lnr_view members = read_list(&sets, "membership_values", false);
    LNR_TRY(sets.status);
    for (int64_t i = 0; i < all.length; i++) {
        int64_t mode = lnr_load_int(modes.dtype, modes.data, i);
        LNR_TRY(check_index("nodes_modes", mode, LNR_BRANCH_MEMBER + 1));
        lnr_branch *branch = &trees->branches[i];
        *branch = (lnr_branch){(lnr_branch_mode)mode, features[i], number_at(splits, i),
                               .missing_passes = missing && missing[i]};
        LNR_TRY(mode == LNR_BRANCH_MEMBER ? take_members(&members, &branch->members) : NULL);
    }
    LNR_TRY(read_side(node, trees, false));
    return read_side(node, trees, true);
}

lnr_status *lnr_read_trees_by_position(const lnr_node *node, lnr_arena *scratch, lnr_trees *trees) {
    columns leaves = {node, -1};
    const int64_t *targets = read_ints(&leaves, "leaf_targetids");
    lnr_view weights = read_list(&leaves, "leaf_weights", false);
    LNR_TRY(leaves.status);
    lnr_ints roots = lnr_node_ints(node, "tree_roots");
    trees->branch_count = lnr_node_ints(node, "nodes_featureids").count;
    trees->vote_count = leaves.length;
    trees->root_count = roots.count;
    LNR_TRY(allocate(trees, scratch, trees->branch_count, trees->vote_count, roots.count));
    for (int64_t i = 0; i < leaves.length; i++) {
        LNR_TRY(check_index("leaf_targetids", targets[i], trees->target_count));
        trees->votes[i] = (lnr_vote){number_at(weights, i), (int32_t)targets[i], true};
    }
    for (int64_t i = 0; i < roots.count; i++) {
        LNR_TRY(check_index("tree_roots", roots.items[i], trees->branch_count));
        trees->roots[i] = (lnr_link)roots.items[i];
    }
    return read_branches(node, trees);
}

// By id -------------------------------------------------------------------------------------------

enum { LEAF = LNR_BRANCH_MEMBER };

typedef struct entry {
    int64_t key[2]; // Its tree and its id.
    int mode;
    int32_t vote_count;
    lnr_link link;
} entry;

typedef struct directory {
    const lnr_node *node;
    entry *entries;
    int64_t count;
    lnr_map by_key;
} directory;

static lnr_status *find(const directory *nodes, int64_t tree, int64_t id, entry **found) {
    *found = lnr_map_get(&nodes->by_key, (int64_t[]){tree, id}, 2 * sizeof(int64_t));
    return *found ? NULL : lnr_refuse("tree %" PRId64 " has no node %" PRId64, tree, id);
}

static lnr_status *parse_mode(const char *name, int *mode) {
    static const char *const names[] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",   "BRANCH_GT",
                                        "BRANCH_EQ",  "BRANCH_NEQ", [LEAF] = "LEAF"};
    for (*mode = 0; *mode <= LEAF; ++*mode) {
        if (strcmp(name, names[*mode]) == 0) {
            return NULL;
        }
    }
    return lnr_refuse("nodes_modes holds \"%s\", which is neither LEAF nor a kind of BRANCH_",
                      name);
}

static lnr_status *list_nodes(directory *nodes, lnr_arena *scratch, lnr_trees *trees) {
    columns all = {nodes->node, -1};
    const int64_t *tree_ids = read_ints(&all, "nodes_treeids");
    const int64_t *ids = read_ints(&all, "nodes_nodeids");
    const lnr_string *modes = read_list(&all, "nodes_modes", false).data;
    LNR_TRY(all.status);
    nodes->count = all.length;
    nodes->entries = LNR_ARENA_NEW(scratch, entry, (size_t)all.length);
    if (!nodes->entries) {
        return lnr_out_of_memory();
    }
    for (int64_t i = 0; i < all.length; i++) {
        entry *each = &nodes->entries[i];
        *each = (entry){{tree_ids[i], ids[i]}};
        LNR_TRY(parse_mode(modes[i].data, &each->mode));
        if (!lnr_map_put(&nodes->by_key, each->key, sizeof each->key, each)) {
            return lnr_out_of_memory();
        }
        if (nodes->by_key.count <= (size_t)i) {
            return lnr_refuse("tree %" PRId64 " has two nodes %" PRId64, tree_ids[i], ids[i]);
        }
        each->link = each->mode == LEAF ? 0 : (lnr_link)trees->branch_count++;
    }
    return NULL;
}

// Gives each leaf its run of votes, as yet for no target.
static lnr_status *place_leaves(directory *nodes, lnr_arena *scratch, lnr_trees *trees) {
    for (entry *each = nodes->entries; each < nodes->entries + nodes->count; each++) {
        if (each->mode == LEAF) {
            each->link = (lnr_link)~trees->vote_count;
            trees->vote_count += lnr_max(each->vote_count, 1);
            each->vote_count = 0;
        }
    }
    LNR_TRY(allocate(trees, scratch, trees->branch_count, trees->vote_count, nodes->count));
    for (int64_t i = 0; i < trees->vote_count; i++) {
        trees->votes[i] = (lnr_vote){0, LNR_NO_TARGET, true};
    }
    return NULL;
}

static lnr_status *read_votes(directory *nodes, lnr_arena *scratch, lnr_trees *trees) {
    static const char *const spellings[][4] = {
        {"target_treeids", "target_nodeids", "target_ids", "target_weights"},
        {"class_treeids", "class_nodeids", "class_ids", "class_weights"}};
    const char *const *names = spellings[lnr_node_labels(nodes->node).shape[0] > 0];
    columns all = {nodes->node, -1};
    const int64_t *tree_ids = read_ints(&all, names[0]), *ids = read_ints(&all, names[1]);
    const int64_t *targets = read_ints(&all, names[2]);
    lnr_view weights = read_list(&all, names[3], false);
    LNR_TRY(all.status);
    entry *leaf;
    for (int64_t i = 0; i < all.length; i++) {
        LNR_TRY(check_index(names[2], targets[i], trees->target_count));
        LNR_TRY(find(nodes, tree_ids[i], ids[i], &leaf));
        leaf->vote_count++;
    }
    LNR_TRY(place_leaves(nodes, scratch, trees));
    for (int64_t i = 0; i < all.length; i++) {
        LNR_TRY(find(nodes, tree_ids[i], ids[i], &leaf));
        // Old converters also gave weights to inner nodes, where they never count.
        if (leaf->mode == LEAF) {
            lnr_vote *vote = &trees->votes[~leaf->link + leaf->vote_count];
            *vote = (lnr_vote){number_at(weights, i), (int32_t)targets[i], true};
            if (leaf->vote_count++ > 0) {
                vote[-1].is_last = false;
            }
        }
    }
    return NULL;
}

// The first node that is listed for a tree is its root.
static lnr_status *link_nodes(const directory *nodes, lnr_map *seen_trees, lnr_trees *trees) {
    columns all = {nodes->node, nodes->count};
    const int64_t *features = read_ints(&all, "nodes_featureids");
    const int64_t *missing = read_list(&all, "nodes_missing_value_tracks_true", true).data;
    const int64_t *if_false = read_ints(&all, "nodes_falsenodeids");
    const int64_t *if_true = read_ints(&all, "nodes_truenodeids");
    lnr_view values = read_list(&all, "nodes_values", false);
    LNR_TRY(all.status);
    for (int64_t i = 0; i < nodes->count; i++) {
        entry *each = &nodes->entries[i], *next[2];
        if (!lnr_map_put(seen_trees, each->key, sizeof *each->key, each)) {
            return lnr_out_of_memory();
        }
        if (seen_trees->count > (size_t)trees->root_count) {
            trees->roots[trees->root_count++] = each->link;
        }
        if (each->mode != LEAF) {
            LNR_TRY(find(nodes, each->key[0], if_false[i], &next[0]));
            LNR_TRY(find(nodes, each->key[0], if_true[i], &next[1]));
            trees->branches[each->link] = (lnr_branch){
                (lnr_branch_mode)each->mode, features[i], number_at(values, i),
                .missing_passes = missing && missing[i], .next = {next[0]->link, next[1]->link}};
        }
    }
    return NULL;
}

lnr_status *lnr_read_trees_by_id(const lnr_node *node, lnr_arena *scratch, lnr_trees *trees) {
    directory nodes = {node};
    lnr_map seen_trees = {0};
    lnr_status *status = list_nodes(&nodes, scratch, trees);
    status = status ? status : read_votes(&nodes, scratch, trees);
    status = status ? status : link_nodes(&nodes, &seen_trees, trees);
    lnr_map_release(&seen_trees);
    lnr_map_release(&nodes.by_key);
    return status;
}
