// Turns a graph that has been through the passes back into standard ONNX.
//
// Importing leaves nearly every node in its operator's newest form. This file deals with the rest:
// what only the engine can say, and what the engine allows but the standard does not.

#include "builder/standardize.h"

#include <inttypes.h>

#include "builder/settle.h"
#include "builder/sizes.h"
#include "format/onnx.h"
#include "ops/resize.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "runtime/program.h"

// Puts a new value in the place of a node's only output. It takes over the name and the type, whose
// unknown sizes later nodes refer to.
static void replace_node(lnr_node *node, lnr_value *replacement) {
    lnr_value *old = node->outputs[0];
    if (replacement) {
        if (replacement->use_count == 0) {
            replacement->name = old->name;
            replacement->type = old->type;
        }
        lnr_value_replace(old, replacement);
        lnr_node_remove(node);
    }
}

// Reshape -----------------------------------------------------------------------------------------

// Finds the axes of size 1 without which `longer` is `shorter`.
static bool find_extra_ones(const lnr_dim *longer, int longer_rank, const lnr_dim *shorter,
                            int shorter_rank, lnr_int_list *axes) {
    int matched = 0;
    axes->count = 0;
    for (int axis = 0; axis < longer_rank; axis++) {
        if (matched < shorter_rank && lnr_dim_equal(longer[axis], shorter[matched])) {
            matched++;
        } else if (lnr_dim_is(longer[axis], 1)) {
            axes->items[axes->count++] = axis;
        } else {
            return false;
        }
    }
    return matched == shorter_rank && axes->count > 0;
}

// A Reshape reads 0 as "the input's size" and -1 as "whatever is left". The second is only sure to
// work if the other sizes cannot be zero.
static bool find_constant_target(const lnr_node *reshape, const lnr_dim *sizes, int rank,
                                 lnr_int_list *target) {
    const lnr_type *input = &lnr_node_input(reshape, 0)->type;
    int open_count = 0;
    bool computed = false, may_be_empty = false;
    target->count = rank;
    for (int axis = 0; axis < rank; axis++) {
        lnr_dim size = sizes[axis];
        bool copied = size.expr && axis < input->rank && lnr_dim_equal(size, input->shape[axis]);
        if (lnr_dim_is(size, 0) && lnr_node_int(reshape, "allowzero")) {
            return false;
        }
        target->items[axis] = copied ? 0 : size.expr ? -1 : size.value;
        open_count += target->items[axis] == -1;
        computed |= size.expr && !copied;
        may_be_empty |= target->items[axis] == 0 && !lnr_dim_provably_less(lnr_dim_of(0), size);
    }
    return open_count <= 1 && !(computed && may_be_empty);
}

// Says what a Reshape to `sizes` does with a constant in their place, if that can be done.
static void free_from_sizes(lnr_builder *builder, lnr_node *reshape, const lnr_dim *sizes,
                            int rank) {
    const lnr_type *input = &lnr_node_input(reshape, 0)->type;
    lnr_int_list list;
    if (find_extra_ones(sizes, rank, input->shape, input->rank, &list)) {
        reshape->op_name = "Unsqueeze";
    } else if (find_extra_ones(input->shape, input->rank, sizes, rank, &list)) {
        reshape->op_name = "Squeeze";
    } else if (!find_constant_target(reshape, sizes, rank, &list)) {
        return;
    }
    reshape->op = lnr_op_find(reshape->op_name);
    lnr_node_remove_attribute(reshape, "allowzero");
    lnr_node_set_input(reshape, 1, lnr_emit_ints(builder, list.items, list.count));
}

// Without a zero to read, `allowzero` says nothing, and some engines refuse it.
static void drop_idle_allowzero(lnr_node *reshape) {
    lnr_int_list target;
    bool idle = lnr_match_ints(lnr_node_input(reshape, 1), &target);
    for (int i = 0; idle && i < target.count; i++) {
        idle = target.items[i] != 0;
    }
    if (idle) {
        lnr_node_remove_attribute(reshape, "allowzero");
    }
}

// lanner.Dims -------------------------------------------------------------------------------------

static void spell_dims(lnr_sizer *sizer, lnr_node *node) {
    lnr_builder *builder = sizer->builder;
    const lnr_attribute *dims = lnr_node_attribute(node, "dims");
    lnr_value *output = node->outputs[0];
    for (lnr_use *use = output->uses, *next; use; use = next) {
        next = use->next;
        if (lnr_node_is(use->node, "Reshape") && use == &use->node->inputs[1] &&
            dims->count <= LNR_MAX_RANK) {
            free_from_sizes(builder, use->node, dims->dims, (int)dims->count);
        }
    }
    if (output->use_count == 0) {
        lnr_node_remove(node);
        return;
    }
    lnr_value *result = lnr_sizer_emit(sizer, dims->dims, dims->count);
    lnr_ints shape = lnr_node_ints(node, "shape");
    if (shape.count == 0) {
        result = lnr_emit(builder, "Squeeze", LNR_INPUTS(result), NULL);
    } else if (shape.count > 1) {
        lnr_value *target = lnr_emit_ints(builder, shape.items, shape.count);
        result = lnr_emit(builder, "Reshape", LNR_INPUTS(result, target), NULL);
    }
    if (output->type.dtype != LNR_INT64) {
        result = lnr_emit(builder, "Cast", LNR_INPUTS(result),
                          LNR_WITH(LNR_SET_INT("to", output->type.dtype)));
    }
    replace_node(node, result);
}

// Resize ------------------------------------------------------------------------------------------

enum { SCALES_INPUT = 2 };

static bool may_enlarge(const lnr_type *scales) {
    bool enlarges = !scales->data;
    for (int64_t i = 0; !enlarges && i < lnr_type_count(scales); i++) {
        enlarges = lnr_load_float(scales->dtype, scales->data, i) > 1;
    }
    return enlarges;
}

// The Min or the Max of each scale and 1.
static lnr_value *limit_scales(lnr_builder *builder, lnr_value *scales, const char *op_name) {
    lnr_value *one = lnr_emit_scalar(builder, LNR_FLOAT32, 1);
    lnr_value *limited = lnr_emit(builder, op_name, LNR_INPUTS(scales, one), NULL);
    lnr_view view;
    if (!limited || !limited->type.data || !lnr_type_to_view(&limited->type, &view)) {
        return limited;
    }
    view.data = (void *)limited->type.data;
    lnr_node_remove(limited->producer);
    return lnr_emit_constant(builder, &view);
}

// Opset 10 rounds up along the axes that shrink, and down along the others. That takes two nodes.
static void spell_first_rounding(lnr_builder *builder, lnr_node *node) {
    lnr_value *scales = lnr_node_input(node, SCALES_INPUT);
    if (!scales) {
        lnr_builder_check(builder, lnr_refuse("nearest_mode \"ceil_if_shrinking\" needs scales"));
        return;
    }
    if (!may_enlarge(&scales->type)) {
        lnr_node_set_string(node, "nearest_mode", "ceil");
        return;
    }
    lnr_value *shrinking = limit_scales(builder, scales, "Min");
    lnr_value *shrunk =
        lnr_emit(builder, "Resize", LNR_INPUTS(lnr_node_input(node, 0), NULL, shrinking),
                 LNR_WITH(LNR_SET_STRING("coordinate_transformation_mode", "asymmetric"),
                          LNR_SET_STRING("nearest_mode", "ceil")));
    lnr_node_set_input(node, 0, shrunk);
    lnr_node_set_input(node, SCALES_INPUT, limit_scales(builder, scales, "Max"));
    lnr_node_set_string(node, "nearest_mode", "floor");
}

// This mode finds its source half a pixel past where half_pixel does, which some roundings make up.
static void spell_half_pixel_for_nn(lnr_builder *builder, lnr_node *node, bool nearest) {
    int rounding = lnr_node_choice(node, "nearest_mode");
    if (!nearest || (rounding != LNR_ROUND_FLOOR && rounding != LNR_ROUND_PREFER_FLOOR)) {
        const char *culprit = nearest ? "nearest_mode" : "mode";
        lnr_builder_check(builder,
                          lnr_fail(LNR_UNSUPPORTED,
                                   "opset %d has no equivalent of tf_half_pixel_for_nn "
                                   "with the %s \"%s\"",
                                   LNR_BUILDER_OPSET, culprit, lnr_node_string(node, culprit)));
        return;
    }
    lnr_node_set_string(node, "coordinate_transformation_mode", "half_pixel");
    lnr_node_set_string(node, "nearest_mode",
                        rounding == LNR_ROUND_FLOOR ? "round_prefer_ceil" : "ceil");
}

static void spell_resize(lnr_builder *builder, lnr_node *node) {
    bool nearest = lnr_node_choice(node, "mode") == LNR_RESIZE_NEAREST;
    if (lnr_node_choice(node, "coordinate_transformation_mode") == LNR_TF_HALF_PIXEL_FOR_NN) {
        spell_half_pixel_for_nn(builder, node, nearest);
    } else if (!nearest) {
        lnr_node_remove_attribute(node, "nearest_mode");
    } else if (lnr_node_choice(node, "nearest_mode") == LNR_ROUND_CEIL_IF_SHRINKING) {
        spell_first_rounding(builder, node);
    }
}

// Other nodes -------------------------------------------------------------------------------------

// Importing makes a reduction of a global pool, but other engines know the pool better.
static void restore_global_pool(lnr_node *node) {
    if ((lnr_node_is(node, "ReduceMean") && strcmp(node->origin, "GlobalAveragePool") == 0) ||
        (lnr_node_is(node, "ReduceMax") && strcmp(node->origin, "GlobalMaxPool") == 0)) {
        node->op_name = node->origin;
        node->op = lnr_op_find(node->op_name);
        node->attribute_count = 0;
        lnr_node_set_input(node, 1, NULL);
    }
}

static lnr_status *spell_node(lnr_sizer *sizer, lnr_node *node) {
    lnr_builder *builder = sizer->builder;
    *builder = lnr_builder_begin(node->graph, node, "size");
    if (lnr_node_is(node, "lanner.Dims")) {
        spell_dims(sizer, node);
    } else if (strncmp(node->op_name, "lanner.", strlen("lanner.")) == 0) {
        lnr_builder_check(builder,
                          lnr_fail(LNR_UNSUPPORTED,
                                   "opset %d has no equivalent of its form in opset %" PRId64,
                                   LNR_BUILDER_OPSET, lnr_node_opset(node)));
    } else if (lnr_node_is(node, "Resize")) {
        spell_resize(builder, node);
    } else if (lnr_node_is(node, "Reshape")) {
        drop_idle_allowzero(node);
    } else if (lnr_node_is(node, "Split") && !lnr_node_input(node, 1)) {
        lnr_node_set_int(node, "num_outputs", node->output_count);
    } else {
        restore_global_pool(node);
    }
    for (int i = 0; i < node->output_count; i++) {
        lnr_sizer_offer(sizer, node->outputs[i]);
    }
    // Nothing needs taking back or naming: the graph is freed, or named anew, as a whole.
    lnr_builder_check(builder, NULL);
    return lnr_node_blame(node, builder->status);
}

// Graphs ------------------------------------------------------------------------------------------

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static lnr_status *spell_graph(lnr_graph *graph) {
    lnr_builder builder = lnr_builder_begin(graph, NULL, "size");
    lnr_sizer sizer = {&builder};
    for (int i = 0; i < graph->input_count; i++) {
        lnr_sizer_offer(&sizer, graph->inputs[i].input);
    }
    lnr_status *status = builder.status;
    for (lnr_node *node = graph->first; node && !status; node = lnr_node_following(node)) {
        status = spell_node(&sizer, node);
        LNR_EACH_SUBGRAPH (each, node) {
            status = status ? status : lnr_node_blame(node, spell_graph(each->graph));
        }
    }
    lnr_sizer_release(&sizer);
    return status;
}

// The copy starts afresh, with one symbol for each name.
lnr_status *lnr_graph_renew(lnr_graph *edited, lnr_graph **renewed) {
    LNR_TRY(lnr_graph_rename(edited));
    lnr_graph *copy;
    LNR_TRY(lnr_graph_copy(edited, &copy));
    lnr_status *status = lnr_graph_detach(copy);
    return lnr_graph_hand_over(status ? status : lnr_annotate_graph(copy, LNR_STRICT), copy,
                               renewed);
}

lnr_status *lnr_graph_standardize(lnr_graph *imported, lnr_graph **standard) {
    LNR_TRY(spell_graph(imported));
    lnr_graph_settle(imported);
    return lnr_graph_renew(imported, standard);
}

lnr_status *lnr_graph_unify_opsets(const lnr_graph *graph, lnr_graph **unified) {
    *unified = NULL;
    const lnr_node *node = graph->first;
    while (node && lnr_node_opset(node) == graph->opset) {
        node = node->next;
    }
    if (!node && !lnr_onnx_outgrew_functions(graph)) {
        return NULL;
    }
    lnr_graph *copy;
    LNR_TRY(lnr_graph_copy(graph, &copy));
    lnr_status *status = lnr_onnx_inline_functions(copy);
    status = status ? status : lnr_passes_upgrade(copy, lnr_evaluate);
    status = status ? status : lnr_graph_standardize(copy, unified);
    lnr_graph_free(copy);
    return lnr_status_within(status, "upgrading the nodes of opset %" PRId64 " to match newer ones",
                             graph->opset);
}
