// Recognises a group norm that is spelled as an instance norm of whole groups, as PyTorch does.
//
//     y = Reshape(InstanceNormalization(Reshape(x, [n, groups, -1]), s, b), the shape of x)
//       =>   y = GroupNormalization(x, s and b repeated for each channel of a group)
//
// It can then stay in the layout of the convolutions around it. The scale and the bias must be
// constant, and the number of channels known.

#include "passes/match.h"
#include "passes/rewrites.h"

#define MAX_CHANNELS (1 << 20)

static bool has_constants_for(const lnr_node *norm, int64_t groups) {
    const lnr_value *scale = lnr_node_input(norm, 1), *bias = lnr_node_input(norm, 2);
    return scale->constant && lnr_type_count(&scale->type) == groups && bias->constant &&
           lnr_type_count(&bias->type) == groups;
}

// Gives the number of groups that the reshape cuts each image's channels into, or 0.
static int64_t groups_of(const lnr_type *image, const lnr_type *grouped) {
    if (image->rank < 3 || grouped->rank < 3 ||
        !lnr_dim_equal(image->shape[0], grouped->shape[0]) || !lnr_dim_is_int(image->shape[1]) ||
        !lnr_dim_is_int(grouped->shape[1])) {
        return 0;
    }
    int64_t channels = image->shape[1].value, groups = grouped->shape[1].value;
    bool divides = groups > 0 && channels >= groups && channels % groups == 0;
    return divides && channels <= MAX_CHANNELS ? groups : 0;
}

static lnr_value *for_each_channel(lnr_editor *editor, const lnr_value *by_group,
                                   int64_t channels) {
    int64_t members = channels / lnr_type_count(&by_group->type);
    float *items;
    lnr_value *by_channel = lnr_edit_floats(editor, 1, &channels, &items);
    for (int64_t channel = 0; by_channel && channel < channels; channel++) {
        items[channel] = lnr_floats_of(by_group)[channel / members];
    }
    return by_channel;
}

void lnr_recognize_group_norm(lnr_editor *editor, lnr_node *node) {
    const lnr_node *norm = lnr_node_is(node, "Reshape")
                               ? lnr_match_inner(lnr_node_input(node, 0), "InstanceNormalization")
                               : NULL;
    const lnr_node *grouping = norm ? lnr_match_producer(lnr_node_input(norm, 0), "Reshape") : NULL;
    if (!grouping || !lnr_is_float32_node(norm)) {
        return;
    }
    lnr_value *x = lnr_node_input(grouping, 0);
    int64_t groups = groups_of(&x->type, &grouping->outputs[0]->type);
    if (!groups || !has_constants_for(norm, groups) ||
        !lnr_type_same_shape(&x->type, &node->outputs[0]->type)) {
        return;
    }
    int64_t channels = x->type.shape[1].value;
    lnr_node *fused = lnr_edit_start(editor, node, "GroupNormalization", x,
                                     for_each_channel(editor, lnr_node_input(norm, 1), channels));
    lnr_node_set_input(fused, 2, for_each_channel(editor, lnr_node_input(norm, 2), channels));
    lnr_node_set_int(fused, "num_groups", groups);
    lnr_node_set_float(fused, "epsilon", lnr_node_float(norm, "epsilon"));
    lnr_edit_replace(editor, node->outputs[0], lnr_edit_finish(editor, fused));
}
