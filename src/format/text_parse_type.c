// Parses types, and the tensors that follow them.

#include <inttypes.h>

#include "base/checked.h"
#include "format/text_parser.h"
#include "ir/minifloat.h"
#include "ir/packing.h"

// Types -------------------------------------------------------------------------------------------

static lnr_dtype take_element_type(lnr_lexer *lexer) {
    const lnr_word *word = lnr_word_find(lnr_element_words, lexer->token.text);
    if (!word) {
        lnr_lexer_fail_expecting(lexer, "a type, such as `float` or `int64`");
        return LNR_UNKNOWN_DTYPE;
    }
    lnr_lexer_take(lexer);
    return (lnr_dtype)(word - lnr_element_words);
}

// Gives the size, or a negative number if it is free.
static int64_t parse_size(lnr_parser *parser) {
    const char *wanted = "a size: a whole number, a name or `?`";
    size_t start = parser->out->size;
    int64_t size = -1;
    if (lnr_lexer_at_name(parser->lexer)) {
        lnr_write_bytes(parser->out, ONNX_DIM_PARAM, lnr_lexer_name(parser->lexer, wanted));
    } else if (!lnr_lexer_accept(parser->lexer, '?')) {
        size = (int64_t)lnr_lexer_int64(parser->lexer, wanted);
        lnr_write_number(parser->out, ONNX_DIM_VALUE, (uint64_t)size);
    }
    lnr_write_enclose(parser->out, ONNX_SHAPE_DIM, start);
    return size;
}

// `float` is a scalar, and `float[]` has any rank.
static void parse_tensor_type(lnr_parser *parser, lnr_text_type *type) {
    lnr_lexer *lexer = parser->lexer;
    lnr_view *view = &type->view;
    view->dtype = take_element_type(lexer);
    type->is_fixed = view->dtype != LNR_UNKNOWN_DTYPE;
    if (type->is_fixed) {
        lnr_write_number(parser->out, ONNX_TENSOR_TYPE_ELEMENT, view->dtype);
    }
    size_t start = parser->out->size;
    if (!lnr_opens_pairs(lexer, lexer->token) && lnr_lexer_accept(lexer, '[')) {
        if (lnr_lexer_accept(lexer, ']')) {
            type->is_fixed = false;
            return;
        }
        LNR_EACH_ITEM (lexer, ']') {
            int64_t size = parse_size(parser);
            type->is_fixed &= size >= 0 && view->rank < LNR_MAX_RANK;
            if (type->is_fixed) {
                view->shape[view->rank++] = size;
            }
        }
    }
    lnr_write_enclose(parser->out, ONNX_TENSOR_TYPE_SHAPE, start);
}

// "(name)" or "(domain, name)", where each may have dots.
static void parse_opaque(lnr_parser *parser) {
    lnr_lexer *lexer = parser->lexer;
    for (int part = 0; part < 2 && lnr_lexer_at_name(lexer); part++) {
        size_t start = parser->out->size;
        do {
            lnr_bytes word = lnr_lexer_name(lexer, "a name");
            lnr_write_raw(parser->out, word.data, word.size);
            lnr_write_raw(parser->out, ".", lnr_lexer_at(lexer, '.'));
        } while (lnr_lexer_accept(lexer, '.'));
        bool is_domain = part == 0 && lnr_lexer_accept(lexer, ',');
        lnr_write_enclose(parser->out, is_domain ? ONNX_OPAQUE_DOMAIN : ONNX_OPAQUE_NAME, start);
    }
}

// NOLINTBEGIN(misc-no-recursion): `lnr_parser_descend` bounds it.

static void parse_container(lnr_parser *parser, const lnr_word *container) {
    lnr_lexer *lexer = parser->lexer;
    lnr_lexer_take(lexer);
    lnr_lexer_expect(lexer, '(', "`(`");
    if (container->tag == ONNX_TYPE_SPARSE_TENSOR) {
        parse_tensor_type(parser, &(lnr_text_type){0});
    } else if (container->tag == ONNX_TYPE_OPAQUE) {
        parse_opaque(parser);
    } else if (container->tag == ONNX_TYPE_MAP) {
        lnr_write_number(parser->out, ONNX_MAP_KEY, take_element_type(lexer));
        lnr_lexer_expect(lexer, ',', "`,`");
    }
    if (container->inner && !lnr_lexer_at(lexer, ')') && lnr_parser_descend(parser)) {
        lnr_parse_type(parser, container->inner);
        parser->depth--;
    }
    lnr_lexer_expect(lexer, ')', "`)`");
}

lnr_text_type lnr_parse_type(lnr_parser *parser, uint32_t tag) {
    lnr_text_type type = {parser->lexer->token};
    size_t start = parser->out->size;
    const lnr_word *container = lnr_word_find(lnr_container_words, type.token.text);
    if (container) {
        parse_container(parser, container);
    } else {
        parse_tensor_type(parser, &type);
    }
    lnr_write_enclose(parser->out, container ? container->tag : ONNX_TYPE_TENSOR, start);
    lnr_write_enclose(parser->out, tag, start);
    return type;
}

// NOLINTEND(misc-no-recursion)

// Pairs -------------------------------------------------------------------------------------------

bool lnr_opens_pairs(const lnr_lexer *lexer, lnr_token token) {
    return token.kind == '[' && lnr_lexer_after(lexer, lnr_lexer_after(lexer, token)).kind == ':';
}

void lnr_parse_pairs(lnr_parser *parser, uint32_t tag, uint32_t second) {
    lnr_lexer *lexer = parser->lexer;
    lnr_lexer_expect(lexer, '[', "`[`");
    LNR_EACH_ITEM (lexer, ']') {
        size_t start = parser->out->size;
        lnr_write_bytes(parser->out, ONNX_ENTRY_KEY, lnr_lexer_string(lexer, "a quoted string"));
        lnr_lexer_expect(lexer, ':', "`:`");
        if (second == ONNX_OPSET_VERSION) {
            lnr_write_number(parser->out, second, lnr_lexer_int64(lexer, "a version number"));
        } else {
            lnr_write_bytes(parser->out, second, lnr_lexer_string(lexer, "a quoted string"));
        }
        lnr_write_enclose(parser->out, tag, start);
    }
}

// Tensors -----------------------------------------------------------------------------------------

// The integers that may stand for an element, and how a message asks for one.
typedef struct range {
    int64_t lowest;
    uint64_t highest;
    lnr_phrase wanted;
} range;

static range range_of(lnr_dtype dtype) {
    int bits = lnr_dtype_bits(dtype) <= 4 ? 8 : (int)lnr_min(lnr_dtype_bits(dtype), 64);
    range allowed = {.highest = UINT64_MAX >> (64 - bits)};
    if (lnr_dtype_in(dtype, LNR_SIGNED)) {
        allowed.highest /= 2;
        allowed.lowest = -(int64_t)allowed.highest - 1;
    } else if (lnr_dtype_in(dtype, LNR_NARROW_INTEGERS)) {
        allowed.lowest = INT8_MIN; // Some writers take a packed byte as signed.
    }
    lnr_phrase_append(&allowed.wanted, "a whole number from %" PRId64 " to %" PRIu64,
                      allowed.lowest, allowed.highest);
    if (lnr_dtype_bits(dtype) <= 4) {
        lnr_phrase_append(&allowed.wanted, " (%s is written as packed bytes)",
                          lnr_dtype_name(dtype));
    } else if (lnr_dtype_in(dtype, LNR_MINIFLOATS)) {
        lnr_phrase_append(&allowed.wanted, " (a %s is written as its bits, such as %u for 1.0)",
                          lnr_dtype_name(dtype), lnr_minifloat_encode(dtype, 1, (lnr_rounding){0}));
    }
    return allowed;
}

// Whether each item in braces is the bytes of one element.
static bool is_plain(lnr_dtype dtype) {
    return lnr_dtype_in(dtype, LNR_REALS) && !lnr_dtype_is_packed(dtype);
}

// Plain types become raw data, and the others go into the fields that ONNX has for them.
static int64_t parse_elements(lnr_parser *parser, lnr_dtype dtype) {
    lnr_lexer *lexer = parser->lexer;
    uint32_t tag = lnr_element_words[dtype].tag;
    size_t start = parser->out->size, size = is_plain(dtype) ? lnr_dtype_size(dtype) : 0;
    range allowed = range_of(dtype);
    int64_t count = 0;
    LNR_EACH_ITEM (lexer, '}') {
        count++;
        if (tag == ONNX_TENSOR_STRING_DATA) {
            lnr_write_bytes(parser->out, tag, lnr_lexer_string(lexer, "a quoted string"));
            continue;
        }
        uint64_t bits =
            tag == ONNX_TENSOR_FLOAT_DATA ? lnr_lexer_real(lexer, LNR_FLOAT32)
            : tag == ONNX_TENSOR_DOUBLE_DATA
                ? lnr_lexer_real(lexer, LNR_FLOAT64)
                : lnr_lexer_integer(lexer, allowed.lowest, allowed.highest, allowed.wanted.text);
        if (size) {
            lnr_write_raw(parser->out, &bits, size);
        } else {
            lnr_write_number(parser->out, tag, bits);
        }
    }
    if (size) {
        lnr_write_enclose(parser->out, ONNX_TENSOR_RAW_DATA, start);
    }
    return count;
}

static void parse_braces(lnr_parser *parser, const lnr_view *view) {
    lnr_lexer *lexer = parser->lexer;
    lnr_token opening = lexer->token;
    int64_t needed = 1;
    for (int axis = 0; axis < view->rank; axis++) {
        needed = lnr_saturating_mul(needed, view->shape[axis]);
    }
    // onnx.printer leaves out the opening brace of an empty tensor of strings.
    if (needed || !lnr_lexer_at(lexer, '}')) {
        lnr_lexer_expect(lexer, '{', "the tensor's elements in `{` and `}`");
    }
    int64_t count = parse_elements(parser, view->dtype);
    if (count != needed && (is_plain(view->dtype) || view->dtype == LNR_STRING)) {
        lnr_lexer_fail(lexer, opening,
                       "the tensor has %" PRId64 " elements, but its shape %s needs %" PRId64,
                       count, lnr_view_phrase(view).text, needed);
    }
}

void lnr_parse_tensor(lnr_parser *parser, uint32_t tag, const lnr_text_type *type, lnr_bytes name) {
    if (!type->is_fixed) {
        lnr_lexer_fail(parser->lexer, type->token,
                       "a constant needs an element type and a number for each of at most %d sizes",
                       LNR_MAX_RANK);
        return;
    }
    size_t start = parser->out->size;
    for (int axis = 0; axis < type->view.rank; axis++) {
        lnr_write_number(parser->out, ONNX_TENSOR_DIMS, (uint64_t)type->view.shape[axis]);
    }
    lnr_write_number(parser->out, ONNX_TENSOR_DATA_TYPE, type->view.dtype);
    if (name.size) {
        lnr_write_bytes(parser->out, ONNX_TENSOR_NAME, name);
    }
    if (lnr_opens_pairs(parser->lexer, parser->lexer->token)) {
        lnr_parse_pairs(parser, ONNX_TENSOR_EXTERNAL_DATA, ONNX_ENTRY_VALUE);
        lnr_write_number(parser->out, ONNX_TENSOR_IS_EXTERNAL, 1);
    } else {
        parse_braces(parser, &type->view);
    }
    lnr_write_enclose(parser->out, tag, start);
}
