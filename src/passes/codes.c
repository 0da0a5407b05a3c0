// Helpers for the rewrites on 8-bit codes.

#include "passes/codes.h"

#include "passes/match.h"

lnr_value *lnr_match_unsigned(const lnr_value *value) {
    const lnr_node *cast = value->type.dtype == LNR_INT8 ? lnr_match_producer(value, "Cast") : NULL;
    const lnr_node *flip = cast ? lnr_match_producer(lnr_node_input(cast, 0), "BitwiseXor") : NULL;
    double bit = 0;
    lnr_value *codes = lnr_match_with_scalar(flip, "BitwiseXor", &bit);
    return codes && codes->type.dtype == LNR_UINT8 && bit == 128 ? codes : NULL;
}

lnr_value *lnr_edit_convert(lnr_editor *editor, lnr_node *before, lnr_value *value, lnr_dtype dtype,
                            lnr_quantization how) {
    bool makes_codes = dtype != LNR_FLOAT32;
    lnr_node *node = lnr_edit_start(
        editor, before, makes_codes ? "lanner.Quantize" : "lanner.Dequantize", value, NULL);
    lnr_node_set_float(node, "scale", how.scale);
    lnr_node_set_float(node, "zero_point", how.zero_point);
    if (makes_codes) {
        lnr_node_set_int(node, "to", dtype);
    }
    return lnr_edit_finish(editor, node);
}

lnr_value *lnr_edit_code(lnr_editor *editor, lnr_dtype dtype, double code) {
    return lnr_graph_add_constant(editor->graph, dtype, 0, NULL, &(uint8_t){(uint8_t)(int)code});
}

lnr_value *lnr_edit_pack_codes(lnr_editor *editor, const lnr_view *codes, int bits, int64_t bytes) {
    const int flip = lnr_dtype_in(codes->dtype, LNR_ANY_SIGNED) ? 1 << (bits - 1) : 0;
    const uint8_t *from = codes->data;
    const int64_t count = codes->shape[1], stride = codes->strides[1];
    void *data;
    lnr_value *packed =
        lnr_edit_constant(editor, LNR_UINT8, 2, (int64_t[]){codes->shape[0], bytes}, &data);
    for (int64_t row = 0; packed && row < codes->shape[0]; row++) {
        uint8_t *to = memset((uint8_t *)data + row * bytes, 0, (size_t)bytes);
        for (int64_t i = 0, at = row * codes->strides[0]; i < count; i++, at += stride) {
            const int code = ((from ? from[at] : 0) ^ flip) & ((1 << bits) - 1);
            to[i * bits >> 3] |= (uint8_t)(code << (i * bits & 7));
        }
    }
    return packed;
}

bool lnr_is_for_channels(const lnr_value *value, const lnr_node *layer) {
    const lnr_type *type = &value->type, *result = &layer->outputs[0]->type;
    int64_t count = lnr_type_count(type);
    return type->rank <= result->rank &&
           (count == 1 || (count > 1 && lnr_dim_is(type->shape[type->rank - 1], count) &&
                           lnr_dim_is(result->shape[result->rank - 1], count)));
}

lnr_node *lnr_match_integer_layer(const lnr_value *value) {
    return value && value->use_count == 1 && lnr_is_integer_layer(value->producer) ? value->producer
                                                                                   : NULL;
}
