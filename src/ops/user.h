// Users' own operators: rows that a session's options hold, outside the table.

#ifndef LNR_OPS_USER_H
#define LNR_OPS_USER_H

#include <stdatomic.h>

#include "lanner/operator.h"
#include "ops/infer.h"

// The head of a list, whose tail other lists may share. Nothing but the count ever changes.
typedef struct lnr_user_op {
    lnr_op row; // First, so that a node's row leads here.
    lnr_rule_function *rule;
    lnr_work_function *kernel;
    void *user_data;
    void (*release)(void *user_data);
    struct lnr_user_op *earlier;
    atomic_int holders;
    char name[];
} lnr_user_op;

struct lnr_rule {
    const lnr_infer *infer;
};

// Puts a new operator in front of `*list`, for the caller to set its functions.
LNR_MUST_USE lnr_status *lnr_user_ops_add(lnr_user_op **list, const char *name, unsigned flags);

// Each takes NULL for an empty list.
lnr_user_op *lnr_user_ops_hold(lnr_user_op *list);
void lnr_user_ops_release(lnr_user_op *list);

// Gives their rows to the nodes of a graph and its subgraphs. The list must outlast them.
LNR_MUST_USE lnr_status *lnr_user_ops_bind(const lnr_user_op *list, lnr_graph *graph);

// Gives NULL for any other node.
static inline const lnr_user_op *lnr_node_user_op(const lnr_node *node) {
    return node->has_user_op ? (const lnr_user_op *)node->op : NULL;
}

// Refuses what a run has made of an output, if that contradicts what the passes relied on.
LNR_MUST_USE lnr_status *lnr_user_op_check_output(const lnr_node *node, int index,
                                                  const lnr_type *found);

#endif
