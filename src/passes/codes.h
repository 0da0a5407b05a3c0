// What the rewrites on 8-bit codes share.

#ifndef LNR_PASSES_CODES_H
#define LNR_PASSES_CODES_H

#include "ops/integer.h"
#include "passes/edit.h"

// Signed codes that are only read as numbers are kept unsigned, and 128 higher, since that is what
// the products take. Until its readers have been rewritten too, such a value is spelled as
// Cast<int8>(BitwiseXor(codes, 128)). This gives those codes, or NULL for any other value.
lnr_value *lnr_match_unsigned(const lnr_value *value);

// Adds a lanner.Quantize to `dtype`, or a lanner.Dequantize if that is float32.
lnr_value *lnr_edit_convert(lnr_editor *editor, lnr_node *before, lnr_value *value, lnr_dtype dtype,
                            lnr_quantization how);

// Makes a scalar code.
lnr_value *lnr_edit_code(lnr_editor *editor, lnr_dtype dtype, double code);

// Makes a uint8 constant with `bytes` for each row of a matrix of codes, which are packed from the
// low bits up. Signed ones are made unsigned by flipping their top bit. Without data, all are 0.
lnr_value *lnr_edit_pack_codes(lnr_editor *editor, const lnr_view *codes, int bits, int64_t bytes);

// Whether the value provably has one element, or one for each channel of an integer layer's result,
// and broadcasts to that result.
bool lnr_is_for_channels(const lnr_value *value, const lnr_node *layer);

// Matches a value with one use that is an integer layer's result.
lnr_node *lnr_match_integer_layer(const lnr_value *value);

#endif
