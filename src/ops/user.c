// Keeps users' own operators, and holds their shape rules to what the engine relies on.

#include "ops/user.h"

#include "base/memory.h"

lnr_status *lnr_user_op_check_output(const lnr_node *node, int index, const lnr_type *found) {
    const lnr_type *promised = &node->outputs[index]->type;
    bool agrees = found->dtype == promised->dtype &&
                  (promised->rank == LNR_UNKNOWN_RANK || promised->rank == found->rank);
    for (int axis = 0; axis < found->rank; axis++) {
        lnr_dim size = found->shape[axis];
        agrees &= lnr_dim_is_int(size) && size.value >= 0 &&
                  (axis >= promised->rank || !lnr_dim_is_int(promised->shape[axis]) ||
                   promised->shape[axis].value == size.value);
    }
    if (agrees && found->rank != LNR_UNKNOWN_RANK) {
        return NULL;
    }
    return lnr_fail(LNR_OPERATOR_FAILED,
                    "output %d is %s %s, but must have known sizes and agree with the %s %s that "
                    "the shape rule gave at load",
                    index, lnr_dtype_name(found->dtype), lnr_type_phrase(found).text,
                    lnr_dtype_name(promised->dtype), lnr_type_phrase(promised).text);
}

static lnr_status *infer_by_user(lnr_infer *infer) {
    const lnr_node *node = infer->node;
    const lnr_user_op *user = lnr_node_user_op(node);
    LNR_TRY(user->rule(user->user_data, node, &(lnr_rule){infer}));
    bool decides_shapes = !infer->dims && !(user->row.flags & LNR_SIZED_BY_DATA);
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i] && infer->outputs[i].dtype == LNR_UNKNOWN_DTYPE) {
            return lnr_fail(LNR_OPERATOR_FAILED, "the shape rule gave output %d no type", i);
        }
        if (node->outputs[i] && decides_shapes) {
            LNR_TRY(lnr_user_op_check_output(node, i, &infer->outputs[i]));
        }
    }
    return NULL;
}

// Nothing is known of what a kernel does besides writing its outputs, so every node is impure.
static const lnr_op any_user_op = {
    .flags = LNR_ANY_RANK | LNR_IMPURE,
    .inputs = LNR_FORMALS({"inputs", LNR_T, LNR_OMISSIBLE | LNR_VARIADIC | LNR_UNTIED}),
    .outputs = LNR_FORMALS({"outputs", LNR_U, LNR_OMISSIBLE | LNR_VARIADIC}),
    .types = {LNR_ANY_DTYPE, LNR_ANY_DTYPE},
    .infer = infer_by_user,
};

static const lnr_user_op *find(const lnr_user_op *list, const char *name) {
    while (list && strcmp(list->name, name) != 0) {
        list = list->earlier;
    }
    return list;
}

lnr_status *lnr_user_ops_add(lnr_user_op **list, const char *name, unsigned flags) {
    if (lnr_op_find(name) || find(*list, name)) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "the operator \"%s\" %s, and cannot be replaced",
                        name, lnr_op_find(name) ? "is built in" : "has been added already");
    }
    size_t size = strlen(name) + 1;
    lnr_user_op *added = lnr_allocate_zeroed(1, sizeof *added + size);
    if (!added) {
        return lnr_out_of_memory();
    }
    added->row = any_user_op;
    added->row.name = memcpy(added->name, name, size);
    added->row.flags |= flags;
    added->earlier = *list;
    atomic_init(&added->holders, 1);
    *list = added;
    return NULL;
}

lnr_user_op *lnr_user_ops_hold(lnr_user_op *list) {
    if (list) {
        atomic_fetch_add(&list->holders, 1);
    }
    return list;
}

void lnr_user_ops_release(lnr_user_op *list) {
    while (list && atomic_fetch_sub(&list->holders, 1) == 1) {
        lnr_user_op *earlier = list->earlier;
        if (list->release) {
            list->release(list->user_data);
        }
        lnr_free(list);
        list = earlier;
    }
}

static lnr_status *offer_attribute(const lnr_attribute *attribute) {
    if (attribute->kind == LNR_ATTRIBUTE_GRAPH) {
        return lnr_fail(LNR_UNSUPPORTED,
                        "the attribute \"%s\" is a graph, which an added operator cannot have",
                        attribute->name);
    }
    return attribute->kind == LNR_ATTRIBUTE_TENSOR ? lnr_tensor_align(attribute->tensor) : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
lnr_status *lnr_user_ops_bind(const lnr_user_op *list, lnr_graph *graph) {
    for (lnr_node *node = list ? graph->first : NULL; node; node = node->next) {
        const lnr_user_op *user = find(list, node->op_name);
        if (user) {
            node->op = &user->row;
            node->has_user_op = true;
        }
        for (int i = 0; i < node->attribute_count; i++) {
            const lnr_attribute *attribute = &node->attributes[i];
            if (user) {
                LNR_TRY(lnr_node_blame(node, offer_attribute(attribute)));
            } else if (attribute->kind == LNR_ATTRIBUTE_GRAPH) {
                LNR_TRY(lnr_user_ops_bind(list, attribute->graph));
            }
        }
    }
    return NULL;
}
