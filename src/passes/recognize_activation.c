// Recognises an activation that is spelled out as x times a gate on x.
//
//     x/2 * (1 + Erf(x / sqrt(2)))                       =>   Gelu(x)
//     x/2 * (1 + Tanh(sqrt(2/pi) * (x + 0.044715 x^3)))  =>   Gelu<approximate = "tanh">(x)
//     x * Sigmoid(a * x)                                 =>   Swish<alpha = a>(x)
//     x * HardSigmoid(x), or x * Clip(x + 3, 0, 6) / 6   =>   HardSwish(x)
//
// The arithmetic outside and inside the gate is compared as polynomials, so it may be arranged in
// any way. Every constant must be right, and nothing else may read a value in between.

#include <math.h>

#include "ops/fused.h"
#include "passes/match.h"
#include "passes/polynomial.h"
#include "passes/rewrites.h"

#define ROOT_OF_TWO_OVER_PI 0.7978845608028654
#define ROOT_OF_HALF 0.7071067811865476

// The value of x * (offset + slope * gate(inside(x))).
typedef struct gated {
    lnr_value *x;
    const lnr_node *gate;
    double offset, slope;
    lnr_coefficients inside;
} gated;

static bool match_gated(const lnr_node *node, gated *found) {
    lnr_polynomial outside = {0};
    if (!lnr_match_polynomial_node(node, &outside) || !outside.y) {
        return false;
    }
    // Of the two variables the gate has one use, and x has more.
    bool gate_first = outside.x->use_count == 1;
    const lnr_value *gate = gate_first ? outside.x : outside.y;
    *found = (gated){gate_first ? outside.y : outside.x, gate->producer};

    double *offset = &outside.coefficients.of[!gate_first][gate_first];
    double *slope = &outside.coefficients.of[1][1];
    found->offset = *offset;
    found->slope = *slope;
    *offset = *slope = 0;

    lnr_polynomial inside = {found->x};
    if (!lnr_coefficients_match(&outside.coefficients, &(lnr_coefficients){0}, false) ||
        gate->use_count != 1 || !found->gate || !(found->gate->op->flags & LNR_ELEMENTWISE) ||
        !lnr_match_polynomial(lnr_node_input(found->gate, 0), &inside) || inside.y) {
        return false;
    }
    found->inside = inside.coefficients;
    return true;
}

static bool has_form(const gated *found, double offset, double slope, lnr_coefficients inside) {
    const bool were_halves = found->gate->was_float16;
    return lnr_coefficients_match(&(lnr_coefficients){{{found->offset, found->slope}}},
                                  &(lnr_coefficients){{{offset, slope}}}, were_halves) &&
           lnr_coefficients_match(&found->inside, &inside, were_halves);
}

static bool is_gelu(const gated *found) {
    return lnr_node_is(found->gate, "Erf") &&
           has_form(found, 0.5, 0.5, (lnr_coefficients){{{0}, {ROOT_OF_HALF}}});
}

static bool is_gelu_tanh(const gated *found) {
    lnr_coefficients cubic = {{{0}, {ROOT_OF_TWO_OVER_PI}, {0}, {0.044715 * ROOT_OF_TWO_OVER_PI}}};
    return lnr_node_is(found->gate, "Tanh") && has_form(found, 0.5, 0.5, cubic);
}

static bool is_swish(const gated *found) {
    double alpha = found->inside.of[1][0];
    return lnr_node_is(found->gate, "Sigmoid") && lnr_is_normal_float(alpha) &&
           has_form(found, 0, 1, (lnr_coefficients){{{0}, {alpha}}});
}

static bool is_hard_swish(const gated *found) {
    lnr_activation gate = lnr_activation_of(found->gate);
    if (gate.kind == LNR_HARD_SIGMOID && lnr_is_normal_float(gate.alpha)) {
        lnr_coefficients line = {{{(0.5 - gate.beta) / gate.alpha}, {1 / (6.0 * gate.alpha)}}};
        return has_form(found, 0, 1, line);
    }
    double top = gate.beta;
    return gate.kind == LNR_CLIP && gate.alpha == 0 && top > 0 && isfinite(top) &&
           has_form(found, 0, 1 / top, (lnr_coefficients){{{top / 2}, {top / 6}}});
}

static lnr_node *start_activation(lnr_editor *editor, lnr_node *before, const gated *found) {
    lnr_node *node = NULL;
    if (is_gelu(found)) {
        node = lnr_edit_start(editor, before, "Gelu", found->x, NULL);
    } else if (is_gelu_tanh(found)) {
        node = lnr_edit_start(editor, before, "Gelu", found->x, NULL);
        lnr_node_set_string(node, "approximate", "tanh");
    } else if (is_swish(found)) {
        node = lnr_edit_start(editor, before, "Swish", found->x, NULL);
        lnr_node_set_float(node, "alpha", (float)found->inside.of[1][0]);
    } else if (is_hard_swish(found)) {
        node = lnr_edit_start(editor, before, "HardSwish", found->x, NULL);
    }
    return node;
}

void lnr_recognize_activation(lnr_editor *editor, lnr_node *node) {
    gated found;
    // A scalar of a higher rank than x would add axes to the result.
    if (match_gated(node, &found) && lnr_is_float32_node(node) &&
        found.x->type.dtype == LNR_FLOAT32 &&
        lnr_type_same_shape(&found.x->type, &node->outputs[0]->type)) {
        lnr_node *activation = start_activation(editor, node, &found);
        lnr_edit_replace(editor, node->outputs[0], lnr_edit_finish(editor, activation));
    }
}
