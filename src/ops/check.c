// Holds a node to its row in the operator table, and applies the row's shape rule at load.

#include "base/memory.h"
#include "ops/carry.h"

static const char *const kind_names[] = {
    [LNR_ATTRIBUTE_OTHER] = "of an unsupported kind",
    [LNR_ATTRIBUTE_FLOAT] = "a float",
    [LNR_ATTRIBUTE_INT] = "an integer",
    [LNR_ATTRIBUTE_STRING] = "a string",
    [LNR_ATTRIBUTE_TENSOR] = "a tensor",
    [LNR_ATTRIBUTE_GRAPH] = "a graph",
    [LNR_ATTRIBUTE_FLOATS] = "a list of floats",
    [LNR_ATTRIBUTE_INTS] = "a list of integers",
    [LNR_ATTRIBUTE_STRINGS] = "a list of strings",
    [LNR_ATTRIBUTE_TYPE] = "a type",
    [LNR_ATTRIBUTE_DIMS] = "a list of sizes",
};

static lnr_status *check_count(const lnr_formal *formals, int count, const char *noun) {
    int most = lnr_formal_count(formals);
    if (count > most && !(most && formals[most - 1].flags & LNR_VARIADIC)) {
        return lnr_refuse("it has %d %ss, but the operator has at most %d", count, noun, most);
    }
    return NULL;
}

static lnr_status *check_arity(lnr_node *node) {
    const lnr_op *op = node->op;
    // Every kernel writes output 0, whether or not the file has a use for it.
    if (node->output_count > 0 && !node->outputs[0] && op->outputs->flags & LNR_OMISSIBLE) {
        lnr_node_set_output(node, 0, lnr_graph_add_value(node->graph, op->outputs->name));
    }
    LNR_TRY(check_count(op->inputs, node->input_count, "input"));
    LNR_TRY(check_count(op->outputs, node->output_count, "output"));
    for (int i = 0, width = lnr_node_input_width(node); i < width; i++) {
        const lnr_formal *formal = lnr_formal_at(op->inputs, i);
        if (!lnr_node_input(node, i) && !(formal->flags & LNR_OMISSIBLE)) {
            return lnr_refuse("input %d (%s) is missing", i, formal->name);
        }
    }
    return lnr_node_output(node, 0) ? NULL : lnr_refuse("its first output is missing");
}

static lnr_status *check_attribute(const lnr_node *node, const lnr_attribute *attribute) {
    const lnr_parameter *parameter = lnr_op_parameter(node->op, attribute->name);
    if (!parameter) {
        return lnr_refuse("the operator has no attribute \"%s\"", attribute->name);
    }
    if (attribute->kind != parameter->attribute.kind) {
        return lnr_refuse("the attribute \"%s\" is %s, but must be %s", attribute->name,
                          kind_names[attribute->kind], kind_names[parameter->attribute.kind]);
    }
    if (parameter->choices && lnr_node_choice(node, attribute->name) < 0) {
        lnr_phrase choices = {0};
        for (int i = 0; parameter->choices[i]; i++) {
            lnr_phrase_append(&choices, "%s%s", i ? ", " : "", parameter->choices[i]);
        }
        return lnr_refuse("the attribute \"%s\" is \"%s\", but must be one of: %s", attribute->name,
                          attribute->string, choices.text);
    }
    return NULL;
}

static lnr_status *check_attributes(lnr_node *node) {
    for (int i = 0; i < node->attribute_count; i++) {
        LNR_TRY(check_attribute(node, &node->attributes[i]));
    }
    for (const lnr_parameter *each = node->op->parameters; each && each->attribute.name; each++) {
        if (lnr_node_attribute(node, each->attribute.name)) {
            continue;
        }
        if (each->presence == LNR_REQUIRED) {
            return lnr_refuse("the attribute \"%s\" is missing", each->attribute.name);
        }
        if (each->presence == LNR_DEFAULTED) {
            lnr_node_set_attribute(node, each->attribute);
        }
    }
    return lnr_graph_status(node->graph);
}

static lnr_status *check_dtypes(const lnr_node *node) {
    const lnr_value *binders[LNR_TYPE_VARIABLES] = {0};
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (!input || input->type.dtype == LNR_UNKNOWN_DTYPE) {
            continue;
        }
        const lnr_formal *formal = lnr_node_formal(node, i);
        const char *found = lnr_dtype_name(input->type.dtype);
        if (!lnr_dtype_in(input->type.dtype, node->op->types[formal->type])) {
            return lnr_fail(lnr_dtype_size(input->type.dtype) ? LNR_INVALID_GRAPH : LNR_UNSUPPORTED,
                            "input %s (\"%s\") is %s, but must be %s", formal->name, input->name,
                            found, lnr_dtypes_phrase(node->op->types[formal->type]).text);
        }
        const lnr_value *binder = binders[formal->type];
        if (!(formal->flags & LNR_UNTIED) && binder && binder->type.dtype != input->type.dtype) {
            return lnr_refuse("\"%s\" is %s and \"%s\" is %s, but they must have one type",
                              binder->name, lnr_dtype_name(binder->type.dtype), input->name, found);
        }
        binders[formal->type] = formal->flags & LNR_UNTIED ? binder : input;
    }
    return NULL;
}

lnr_status *lnr_node_check(lnr_node *node) {
    if (!node) {
        return lnr_out_of_memory();
    }
    LNR_TRY(lnr_graph_status(node->graph));
    node->op = lnr_node_find_op(node);
    if (!node->op) {
        return lnr_fail(LNR_UNSUPPORTED, "the operator is not supported");
    }
    // One copy for all nodes stays in the cache, for the passes that compare it.
    node->op_name = node->has_user_op ? node->op_name : node->op->name;
    LNR_TRY(check_arity(node));
    LNR_TRY(node->has_user_op ? NULL : check_attributes(node));
    return check_dtypes(node);
}

static void carry_elements(const lnr_infer *infer, int index) {
    const lnr_op *op = infer->node->op;
    lnr_type *output = &infer->outputs[index];
    int64_t count = lnr_type_count(output);
    if (!infer->node->outputs[index] || count < 0 || count > LNR_MAX_CARRIED ||
        !lnr_dtype_in(output->dtype, LNR_INTEGERS | LNR_ONLY(LNR_BOOL))) {
        return;
    }
    lnr_dim elements[LNR_MAX_CARRIED];
    if (op->view ? lnr_carry_view(infer, index, elements)
                 : index == 0 && op->carry && op->carry(infer, elements)) {
        output->carried =
            lnr_arena_copy(&infer->node->graph->arena, elements, (size_t)count, sizeof *elements);
    }
}

static lnr_status *check_output(const lnr_node *node, int index, const lnr_type *type) {
    const lnr_formal *formal = lnr_formal_at(node->op->outputs, index);
    lnr_dtypes allowed = node->op->types[formal->type];
    if (type->dtype != LNR_UNKNOWN_DTYPE && !lnr_dtype_in(type->dtype, allowed)) {
        return lnr_fail(lnr_dtype_size(type->dtype) ? LNR_INVALID_GRAPH : LNR_UNSUPPORTED,
                        "output %s would be %s, but must be %s", formal->name,
                        lnr_dtype_name(type->dtype), lnr_dtypes_phrase(allowed).text);
    }
    // As at run time, so that rules and rewrites can multiply the integer sizes that they find.
    lnr_view least = {.dtype = type->dtype, .rank = (int)lnr_max(type->rank, 0)};
    for (int axis = 0; axis < type->rank; axis++) {
        least.shape[axis] = type->shape[axis].value;
    }
    return lnr_view_fits(&least) ? NULL
                                 : lnr_refuse("output %s would have the impossible shape %s",
                                              formal->name, lnr_type_phrase(type).text);
}

static bool applies_rule(const lnr_infer *infer) {
    return !lnr_node_input(infer->node, 0) || infer->inputs[0]->rank != LNR_UNKNOWN_RANK ||
           infer->node->op->flags & LNR_ANY_RANK;
}

// Puts a stand-in with unknown sizes in the place of each input whose rank is only implied.
static lnr_status *imply_ranks(const lnr_infer *infer, const lnr_type **inputs) {
    const lnr_node *node = infer->node;
    for (int i = 0; i < node->input_count && (i == 0 || applies_rule(infer)); i++) {
        if (!inputs[i] || inputs[i]->rank != LNR_UNKNOWN_RANK) {
            continue;
        }
        lnr_type *stand_in = lnr_arena_copy(&node->graph->arena, inputs[i], 1, sizeof *stand_in);
        if (!stand_in) {
            return lnr_out_of_memory();
        }
        LNR_TRY(lnr_infer_unknown_sizes(infer, stand_in, node->op->imply_rank(infer, i)));
        inputs[i] = stand_in;
    }
    return NULL;
}

static lnr_status *infer_into(lnr_node *node, const lnr_type **inputs, lnr_type *outputs) {
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        inputs[i] = input ? &input->type : NULL;
    }
    lnr_infer infer = {node, inputs, outputs, node->graph->dims};
    lnr_infer_start(&infer);
    LNR_TRY(node->op->imply_rank ? imply_ranks(&infer, inputs) : NULL);
    bool applies = applies_rule(&infer);
    node->cannot_pack = !applies && !(node->op->flags & LNR_ELEMENTWISE);
    if (applies) {
        LNR_TRY(node->op->infer(&infer));
        for (int i = 0; i < node->output_count; i++) {
            // A rule that copied a whole type has not thereby computed any elements.
            outputs[i].data = NULL;
            outputs[i].carried = NULL;
            LNR_TRY(node->outputs[i] ? check_output(node, i, &outputs[i]) : NULL);
            carry_elements(&infer, i);
        }
    }
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            node->outputs[i]->type = outputs[i];
        }
    }
    return lnr_graph_status(node->graph);
}

static lnr_status *check_and_infer(lnr_node *node) {
    LNR_TRY(lnr_node_check(node));
    const lnr_type **inputs =
        lnr_allocate_zeroed((size_t)lnr_node_input_width(node), sizeof(lnr_type *));
    lnr_type *outputs = lnr_allocate_zeroed((size_t)lnr_node_output_width(node), sizeof(lnr_type));
    lnr_status *status =
        inputs && outputs ? infer_into(node, inputs, outputs) : lnr_out_of_memory();
    lnr_free(inputs);
    lnr_free(outputs);
    return status;
}

lnr_status *lnr_node_infer(lnr_node *node) {
    return node ? lnr_node_blame(node, check_and_infer(node)) : lnr_out_of_memory();
}

lnr_status *lnr_node_attribute_to_input(lnr_node *node, const char *name, int index,
                                        lnr_dtype dtype) {
    const lnr_attribute *attribute = lnr_node_attribute(node, name);
    if (!attribute) {
        return NULL;
    }
    lnr_attribute_kind kind = attribute->kind;
    bool is_list = kind == LNR_ATTRIBUTE_INTS || kind == LNR_ATTRIBUTE_FLOATS;
    if (!is_list && kind != LNR_ATTRIBUTE_INT && kind != LNR_ATTRIBUTE_FLOAT) {
        return lnr_refuse("the attribute \"%s\" is %s, but must hold numbers", name,
                          kind_names[kind]);
    }
    lnr_value *value =
        dtype == LNR_UNKNOWN_DTYPE
            ? lnr_graph_add_value(node->graph, attribute->name)
            : lnr_graph_add_constant(node->graph, dtype, is_list, &attribute->count, NULL);
    for (int64_t i = 0; value && value->constant && i < (is_list ? attribute->count : 1); i++) {
        void *data = value->constant->view.data;
        if (kind == LNR_ATTRIBUTE_INT || kind == LNR_ATTRIBUTE_INTS) {
            lnr_store_int(dtype, data, i, is_list ? attribute->integers[i] : attribute->integer);
        } else {
            lnr_store_float(dtype, data, i, is_list ? attribute->reals[i] : attribute->real);
        }
    }
    lnr_node_set_input(node, index, value);
    lnr_node_remove_attribute(node, name);
    return lnr_graph_status(node->graph);
}
