// Adds operators of your own to a session: for each, a shape rule and a kernel.
//
// Both are called on the thread that loads or runs the session, and so on several threads at once
// if several run it. What they are given lasts until they return. Of the node they may read the
// name, the attributes and the numbers of inputs and outputs.

#ifndef LANNER_OPERATOR_H
#define LANNER_OPERATOR_H

#include "lanner/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

// Makes the status with which a rule or a kernel gives up. Its code is LNR_OPERATOR_FAILED, and
// Lanner puts the node's name before the message.
#if defined(__GNUC__)
__attribute__((format(printf, 1, 2)))
#endif
LNR_API LNR_MUST_USE lnr_status *lnr_operator_fail(const char *format, ...);

// Shape rules -------------------------------------------------------------------------------------

// One call of a shape rule.
typedef struct lnr_rule lnr_rule;

// Sets the type of each of the node's outputs. At load, sizes may be expressions and ranks unknown,
// so it should refuse only what is certainly wrong. It is called again on integers whenever the
// inputs' shapes change, before the kernel, and must not contradict what it said at load.
typedef lnr_status *lnr_rule_function(void *user_data, const lnr_node *node, lnr_rule *rule);

// An absent input has LNR_UNKNOWN_DTYPE. It has rank -1, as does one whose rank is not yet known.
LNR_API lnr_dtype lnr_rule_input_dtype(const lnr_rule *rule, size_t index);
LNR_API int lnr_rule_input_rank(const lnr_rule *rule, size_t index);

// Gives {-1} for an axis that the input does not have.
LNR_API lnr_dim lnr_rule_input_size(const lnr_rule *rule, size_t index, int axis);

// -1 stands for a rank or a size that is not known, and NULL for a shape of such sizes. On integers
// only LNR_OPERATOR_SIZED_BY_DATA may leave any. An output that the node lacks is ignored.
LNR_API LNR_MUST_USE lnr_status *lnr_rule_set_output(lnr_rule *rule, size_t index, lnr_dtype dtype,
                                                     int rank, const lnr_dim *shape);

// Kernels -----------------------------------------------------------------------------------------

// One call of a kernel.
typedef struct lnr_work lnr_work;

// Writes every element of the node's outputs, and changes no input. It is not called if the rule
// has made all outputs empty, and may not be if nothing reads them.
typedef lnr_status *lnr_work_function(void *user_data, const lnr_node *node, lnr_work *work);

// Each gives NULL for one that is absent, or for an output that is yet to be made.
LNR_API const lnr_tensor *lnr_work_input(const lnr_work *work, size_t index);
LNR_API lnr_tensor *lnr_work_output(const lnr_work *work, size_t index);

// Gives an output its shape, as the kernel of an LNR_OPERATOR_SIZED_BY_DATA must for each. For an
// output that has one already, it only checks that the two agree. An absent output is ignored.
LNR_API LNR_MUST_USE lnr_status *lnr_work_make_output(lnr_work *work, size_t index, int rank,
                                                      const int64_t *shape);

// Points a string at a copy of its characters, which lasts as long as an output needs it. Those of
// the inputs' strings last that long already.
LNR_API LNR_MUST_USE lnr_status *lnr_work_keep_string(lnr_work *work, lnr_string *string);

// Adding an operator ------------------------------------------------------------------------------

enum lnr_operator_flag {
    LNR_OPERATOR_SIZED_BY_DATA = 1 << 0, // Only the kernel can tell the outputs' shapes.
};

// Adds an operator for the sessions that are made with `options` from now on. `name` is as
// `lnr_node_operator` gives it, such as "com.example.Repeat", and may not be one that Lanner has.
// Its inputs and outputs are tensors of any type. Its nodes are never folded or merged.
//
// Unless this fails or `release` is NULL, that is called once with `user_data`, when the options
// and all of those sessions have been freed.
LNR_API LNR_MUST_USE lnr_status *lnr_options_add_operator(lnr_options *options, const char *name,
                                                          unsigned flags, lnr_rule_function *rule,
                                                          lnr_work_function *kernel,
                                                          void *user_data, void (*release)(void *));

#ifdef __cplusplus
}
#endif

#endif
