// Gives float16 back to the nodes that the device takes in it, now that the fusions, which work on
// float32, are done.
//
//     y = Cast<half>(Relu(lanner.MatMul(Cast<float>(x), w)))   =>   y = Relu(lanner.MatMul(x, w'))
//
// A node stays wide if the device would refuse it, or if folding has made one of its constants too
// large or too small for float16.

#include <math.h>

#include "base/memory.h"
#include "ops/early.h"
#include "passes/for_device.h"
#include "passes/match.h"

#define LARGEST_HALF 65504.0F
#define SMALLEST_NORMAL_HALF 0x1p-14F

// What a value was cast from, if that is float16.
static lnr_value *half_source(const lnr_value *value) {
    const lnr_node *cast = lnr_match_producer(value, "Cast");
    lnr_value *source = cast ? lnr_node_input(cast, 0) : NULL;
    return source && source->type.dtype == LNR_FLOAT16 ? source : NULL;
}

static bool is_move(const lnr_node *node) {
    return node->op->view || node->op->flags & LNR_RESHAPES;
}

static float element_at(const lnr_view *constant, int64_t index) {
    float element;
    memcpy(&element, (const char *)constant->data + index * (int64_t)sizeof element,
           sizeof element);
    return element;
}

static bool is_exact(const lnr_view *constant) {
    for (int64_t i = 0, count = lnr_view_count(constant); i < count; i++) {
        float element = element_at(constant, i);
        uint16_t half;
        lnr_store_float(LNR_FLOAT16, &half, 0, element);
        if (!isnan(element) && lnr_load_float(LNR_FLOAT16, &half, 0) != element) {
            return false;
        }
    }
    return true;
}

// Whether a float32 value stands for one in float16, or could.
static bool was_half(const lnr_value *value) {
    const lnr_node *producer = value->producer;
    return value->constant
               ? is_exact(&value->constant->view)
               : half_source(value) || (producer && producer->was_float16 && !is_move(producer));
}

// An input that need not have the result's type may be float32 in the model itself, as the variance
// of a BatchNormalization or the scales of a Resize, and then stays so.
static bool follows_result(const lnr_node *node, int index) {
    const lnr_value *input = lnr_node_input(node, index);
    const lnr_formal *formal = lnr_node_formal(node, index);
    return input && input->type.dtype == LNR_FLOAT32 &&
           lnr_dtype_in(LNR_FLOAT16, node->op->types[formal->type]) &&
           (formal->type == node->op->outputs[0].type ||
            (!(formal->flags & LNR_DECIDES_SHAPE) && was_half(input)));
}

// Small elements may lose their digits beside a large one, but not all of them.
static bool survives(const lnr_view *constant) {
    float largest = 0;
    for (int64_t i = 0, count = lnr_view_count(constant); i < count; i++) {
        float magnitude = fabsf(element_at(constant, i));
        largest = isfinite(magnitude) && magnitude > largest ? magnitude : largest;
    }
    return largest <= LARGEST_HALF && (largest >= SMALLEST_NORMAL_HALF || is_exact(constant));
}

// A move gains only if what it moves is narrow already. The passes make many, beside any node.
static bool is_wanted(const lnr_node *node) {
    const lnr_value *result = lnr_node_output(node, 0);
    if (!result || result->type.dtype != LNR_FLOAT32 || node->has_user_op || node->is_early ||
        !lnr_node_is_foldable(node) || lnr_node_is(node, "Cast") ||
        !lnr_dtype_in(LNR_FLOAT16, node->op->types[node->op->outputs[0].type])) {
        return false;
    }
    if (is_move(node)) {
        return half_source(lnr_node_input(node, 0)) != NULL;
    }
    for (int i = 0; node->was_float16 && i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (follows_result(node, i) && input->constant && !survives(&input->constant->view)) {
            return false;
        }
    }
    return node->was_float16;
}

// `narrowed` holds the float16 form of each of the first `count` values, once there is one.
typedef struct narrower {
    lnr_editor *editor;
    lnr_value **narrowed;
    int count;
} narrower;

static lnr_value *narrow_value(const narrower *pass, lnr_node *before, lnr_value *value) {
    if (half_source(value)) {
        return half_source(value);
    }
    lnr_value *known = value->id < pass->count ? pass->narrowed[value->id] : NULL;
    if (!known || known->use_count == 0) {
        known = lnr_edit_cast(pass->editor, before, value, LNR_FLOAT16);
    }
    if (value->id < pass->count) {
        pass->narrowed[value->id] = known;
    }
    return known;
}

static void narrow(const narrower *pass, lnr_node *node) {
    lnr_editor *editor = pass->editor;
    lnr_node *twin = lnr_edit_start_copy(editor, node, node->op_name, node, node->output_count);
    for (int i = 0; twin && i < node->input_count; i++) {
        if (follows_result(node, i)) {
            lnr_node_set_input(twin, i, narrow_value(pass, twin, lnr_node_input(node, i)));
        }
    }
    for (int i = 0; twin && i < node->output_count; i++) {
        if (!node->outputs[i]) {
            lnr_node_set_output(twin, i, NULL);
        }
    }
    if (!twin || !lnr_edit_check(editor, NULL)) {
        return;
    }
    twin->channels_last = node->channels_last;
    lnr_status *misfit = lnr_node_infer(twin);
    bool is_taken = !misfit && twin->outputs[0]->type.dtype == LNR_FLOAT16 &&
                    lnr_taker_takes(editor->taker, twin);
    lnr_status_free(misfit);
    for (int i = 0; is_taken && i < twin->output_count && !node->removed; i++) {
        lnr_value *old = node->outputs[i], *result = twin->outputs[i];
        if (old && old->use_count > 0) {
            memcpy(result->type.shape, old->type.shape, sizeof old->type.shape);
            lnr_edit_replace(editor, old, lnr_edit_cast(editor, node, result, old->type.dtype));
        }
    }
    lnr_edit_remove_if_unused(editor, twin);
}

// Float16 survives a trip through float32.
static void cancel_casts(lnr_editor *editor, const lnr_node *node) {
    if (lnr_node_is(node, "Cast") && node->outputs[0]->type.dtype == LNR_FLOAT16 &&
        lnr_node_input(node, 0)->type.dtype == LNR_FLOAT32) {
        lnr_edit_replace(editor, node->outputs[0], half_source(lnr_node_input(node, 0)));
    }
}

void lnr_narrow_halves(lnr_editor *editor) {
    int count = editor->graph->value_count;
    narrower pass = {editor, lnr_allocate_zeroed((size_t)count, sizeof(lnr_value *)), count};
    lnr_edit_check(editor, pass.narrowed ? NULL : lnr_out_of_memory());
    lnr_graph_find_early(editor->graph);
    LNR_EACH_NODE (node, editor->graph) {
        if (lnr_edit_check(editor, NULL) && is_wanted(node)) {
            narrow(&pass, node);
        } else {
            cancel_casts(editor, node);
        }
    }
    lnr_free((void *)pass.narrowed);
}
