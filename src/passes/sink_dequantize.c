// Keeps codes as codes through the operators that only move or pick elements.
//
//     y = Move(lanner.Dequantize(x))              =>   y = lanner.Dequantize(Move(x))
//     y = lanner.Quantize(Concat(a, b))           =>   y = Concat(lanner.Quantize(a), ...)
//     y = lanner.Quantize(lanner.Dequantize(x))   =>   y = x, if both have one coding
//
// None changes a result. A MaxPool moves elements too, where they become codes again at once.

#include "passes/codes.h"
#include "passes/match.h"
#include "passes/rewrites.h"

static const lnr_node *source_of(const lnr_value *value) {
    return lnr_match_producer(value, "lanner.Dequantize");
}

// Gives the codes that `quantize` would make of the value, if it comes from those very codes.
static lnr_value *match_own_codes(const lnr_node *quantize, const lnr_value *value) {
    const lnr_node *source = source_of(value);
    if (!source) {
        return NULL;
    }
    lnr_quantization from = lnr_quantization_of(source), to = lnr_quantization_of(quantize);
    lnr_value *codes = lnr_node_input(source, 0);
    return codes->type.dtype == quantize->outputs[0]->type.dtype && from.scale == to.scale &&
                   from.zero_point == to.zero_point
               ? codes
               : NULL;
}

static lnr_value *join_codes(lnr_editor *editor, lnr_node *quantize) {
    const lnr_node *concat = lnr_match_inner(lnr_node_input(quantize, 0), "Concat");
    lnr_node *twin = concat ? lnr_edit_start_copy(editor, quantize, "Concat", concat, 1) : NULL;
    for (int i = 0; twin && i < concat->input_count; i++) {
        lnr_value *part = lnr_node_input(concat, i), *codes = match_own_codes(quantize, part);
        lnr_node_set_input(twin, i,
                           codes ? codes
                                 : lnr_edit_convert(editor, twin, part,
                                                    quantize->outputs[0]->type.dtype,
                                                    lnr_quantization_of(quantize)));
    }
    return twin ? lnr_edit_finish(editor, twin) : NULL;
}

static bool moves_elements(const lnr_node *node) {
    if (lnr_node_is(node, "lanner.MaxPool")) {
        return lnr_node_is(lnr_value_only_user(node->outputs[0]), "lanner.Quantize");
    }
    return node->output_count == 1 &&
           (node->op->flags & LNR_RESHAPES || lnr_node_is(node, "Transpose") ||
            lnr_node_is(node, "Slice"));
}

void lnr_sink_dequantize(lnr_editor *editor, lnr_node *node) {
    const lnr_node *source = source_of(lnr_node_input(node, 0));
    if (lnr_node_is(node, "lanner.Quantize")) {
        lnr_value *codes = match_own_codes(node, lnr_node_input(node, 0));
        lnr_edit_replace(editor, node->outputs[0], codes ? codes : join_codes(editor, node));
    } else if (source && moves_elements(node) && lnr_dtype_in(LNR_UINT8, node->op->types[LNR_T])) {
        lnr_node *twin = lnr_edit_start_copy(editor, node, node->op_name, node, 1);
        lnr_node_set_input(twin, 0, lnr_node_input(source, 0));
        lnr_value *codes = lnr_edit_finish(editor, twin);
        if (codes && codes->type.rank == node->outputs[0]->type.rank) {
            memcpy(codes->type.shape, node->outputs[0]->type.shape, sizeof codes->type.shape);
        }
        lnr_edit_replace(
            editor, node->outputs[0],
            lnr_edit_convert(editor, node, codes, LNR_FLOAT32, lnr_quantization_of(source)));
    }
}
