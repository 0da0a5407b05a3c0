// Lets an integer layer write codes, so that no float of its result is ever stored.
//
//     y = Quantize(Layer<to = float>(x, w, b, Dequantize(r)))
//         =>   y = Layer<to = codes>(x, w, b', r)
//     y = Quantize(Clip(Dequantize(Layer<to = codes>(x, w, b)) + Dequantize(r)))
//         =>   y = Layer<to = codes, step>(x, w, b, r)
//
// The residual and the Clip may be absent. The second form keeps the rounding that comes before the
// sum. All that the layer adds must be constant, and is put in steps of the result.

#include <math.h>

#include "passes/codes.h"
#include "passes/match.h"
#include "passes/rewrites.h"

// No sum of a few such numbers times a code is infinite.
#define LARGEST_FACTOR 1e30F

static const lnr_activation no_clip = {LNR_CLIP, -INFINITY, INFINITY};

static bool is_modest(float number) {
    return fabsf(number) < LARGEST_FACTOR;
}

// Whether an operand is absent, or has constant numbers that stay modest in steps.
static bool can_divide(const lnr_value *operand, float step) {
    bool can = !operand || operand->constant;
    for (int64_t i = 0; can && operand && i < lnr_type_count(&operand->type); i++) {
        can = is_modest(lnr_floats_of(operand)[i] / step);
    }
    return can;
}

static lnr_value *divide(lnr_editor *editor, lnr_node *before, lnr_value *operand, float step) {
    lnr_value *divisor = lnr_graph_add_constant(editor->graph, LNR_FLOAT32, 0, NULL, &step);
    return lnr_edit_apply(editor, before, "Div", operand, divisor);
}

static lnr_activation clip_of(const lnr_node *layer) {
    lnr_activation activation = lnr_fused_activation(layer);
    return activation.kind == LNR_NO_ACTIVATION ? no_clip : activation;
}

// What a layer that is to stand for a Quantize does last, in the units of the reals.
typedef struct ending {
    const lnr_node *residual; // A lanner.Dequantize, or NULL.
    lnr_activation clip;
    lnr_recoding recoding; // With only its step.
} ending;

static bool can_add(const lnr_node *residual, float step) {
    return !residual || is_modest(lnr_quantization_of(residual).scale / step);
}

static void finish(lnr_editor *editor, lnr_node *quantize, lnr_node *fused, ending last) {
    const lnr_quantization how = lnr_quantization_of(quantize);
    last.recoding.zero_point = how.zero_point;
    if (last.residual) {
        last.recoding.residual = lnr_quantization_of(last.residual);
        last.recoding.residual.scale /= how.scale;
        lnr_node_set_input(fused, LNR_RESIDUAL_INPUT, lnr_node_input(last.residual, 0));
    }
    lnr_recoding_set(fused, &last.recoding);
    lnr_fused_set_activation(
        fused, (lnr_activation){LNR_CLIP, last.clip.alpha / how.scale, last.clip.beta / how.scale});
    lnr_node_set_int(fused, "to", quantize->outputs[0]->type.dtype);
    lnr_edit_replace(editor, quantize->outputs[0], lnr_edit_finish(editor, fused));
}

static void fuse_with_reals(lnr_editor *editor, lnr_node *quantize, const lnr_node *layer) {
    const float step = lnr_quantization_of(quantize).scale;
    lnr_value *scales = lnr_node_input(layer, LNR_SCALES_INPUT),
              *bias = lnr_node_input(layer, LNR_BIAS_INPUT);
    const lnr_value *added = lnr_node_input(layer, LNR_RESIDUAL_INPUT);
    const ending last = {lnr_match_producer(added, "lanner.Dequantize"), clip_of(layer)};
    if (last.clip.kind != LNR_CLIP || (added && !last.residual) || !can_add(last.residual, step) ||
        !is_modest(1 / step) || !can_divide(scales, step) || !can_divide(bias, step)) {
        return;
    }
    lnr_node *fused = lnr_edit_start_copy(editor, quantize, layer->op_name, layer, 1);
    if (!fused) {
        return;
    }
    scales =
        scales ? scales : lnr_graph_add_constant(editor->graph, LNR_FLOAT32, 0, NULL, &(float){1});
    lnr_node_set_input(fused, LNR_SCALES_INPUT, divide(editor, fused, scales, step));
    lnr_node_set_input(fused, LNR_BIAS_INPUT, bias ? divide(editor, fused, bias, step) : NULL);
    finish(editor, quantize, fused, last);
}

// Matches the reals of a layer's codes, if it could yet round them as a step.
static const lnr_node *match_open_codes(const lnr_value *reals) {
    const lnr_node *source = lnr_match_inner(reals, "lanner.Dequantize");
    const lnr_node *layer = source ? lnr_match_integer_layer(lnr_node_input(source, 0)) : NULL;
    return layer && !lnr_node_input(layer, LNR_RESIDUAL_INPUT) &&
                   lnr_recoding_of(layer).step == 0 &&
                   lnr_recoding_of(layer).zero_point == lnr_quantization_of(source).zero_point
               ? layer
               : NULL;
}

static void fuse_with_codes(lnr_editor *editor, lnr_node *quantize, const lnr_value *reals,
                            ending last) {
    const lnr_node *layer = match_open_codes(reals);
    if (!layer) {
        return;
    }
    const float step = lnr_quantization_of(quantize).scale;
    const lnr_quantization own = lnr_quantization_of(reals->producer);
    const float lowest = lnr_lowest_code(layer->outputs[0]->type.dtype) - own.zero_point;
    const lnr_activation clip = clip_of(layer);
    last.recoding.step = own.scale / step;
    last.recoding.step_high = fmaxf(fminf(clip.beta, lowest + UINT8_MAX), lowest);
    last.recoding.step_low = fmaxf(clip.alpha, lowest);
    if (last.recoding.step > 0 && is_modest(last.recoding.step) && can_add(last.residual, step)) {
        finish(editor, quantize, lnr_edit_start_copy(editor, quantize, layer->op_name, layer, 1),
               last);
    }
}

void lnr_fuse_quantize(lnr_editor *editor, lnr_node *node) {
    const lnr_value *x = lnr_node_is(node, "lanner.Quantize") ? lnr_node_input(node, 0) : NULL;
    if (!x || x->use_count > 1 || !x->producer) {
        return;
    }
    if (lnr_is_integer_layer(x->producer)) {
        fuse_with_reals(editor, node, x->producer);
        return;
    }
    ending last = {.clip = no_clip};
    if (lnr_activation_of(x->producer).kind == LNR_CLIP) {
        last.clip = lnr_activation_of(x->producer);
        x = lnr_node_input(x->producer, 0);
    }
    const lnr_node *sum = lnr_match_inner(x, "Add");
    if (sum && lnr_type_same_shape(&lnr_node_input(sum, 0)->type, &lnr_node_input(sum, 1)->type)) {
        int side = !match_open_codes(lnr_node_input(sum, 0));
        last.residual = lnr_match_producer(lnr_node_input(sum, 1 - side), "lanner.Dequantize");
        x = last.residual ? lnr_node_input(sum, side) : NULL;
    }
    fuse_with_codes(editor, node, x, last);
}
