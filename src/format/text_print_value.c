// Prints names, numbers, types and tensors.

#include <inttypes.h>

#include "base/checked.h"
#include "format/text_lexer.h"
#include "format/text_number.h"
#include "format/text_printer.h"
#include "ir/dtype.h"

// The most elements of a constant that is not a weight: enough for any shape, padding or scales.
enum { FEW_INTEGERS = 16, FEW_OTHERS = 8 };

enum { ELEMENTS_IN_A_LINE = 8 };

// Names and numbers -------------------------------------------------------------------------------

void lnr_put_line(lnr_printer *printer) {
    lnr_text_append(printer->text, "\n%*s", 2 * printer->depth, "");
}

bool lnr_is_plain_name(lnr_bytes name) {
    bool plain = name.size && name.data[0] > '9';
    for (size_t i = 0; plain && i < name.size; i++) {
        plain = lnr_is_word_character(name.data[i]);
    }
    return plain;
}

// Control characters have no escapes, so they stand as they are. But a zero would end the text.
void lnr_print_string(lnr_printer *printer, lnr_bytes string) {
    lnr_put(printer, "\"");
    for (size_t i = 0; i < string.size; i++) {
        uint8_t byte = string.data[i];
        char escaped[] = {'\\', (char)(!byte || (byte < ' ' && printer->in_comment) ? ' ' : byte),
                          0};
        lnr_put(printer, escaped + (byte != '"' && byte != '\\'));
    }
    lnr_put(printer, "\"");
}

void lnr_print_name(lnr_printer *printer, lnr_bytes name) {
    if (lnr_is_plain_name(name) && !lnr_word_starts_type(name)) {
        lnr_text_append_raw(printer->text, (const char *)name.data, name.size);
    } else {
        lnr_print_string(printer, name);
    }
}

void lnr_print_number(lnr_printer *printer, uint32_t tag, uint64_t bits) {
    if ((tag & 7) == LNR_VARINT) {
        lnr_text_append(printer->text, "%" PRId64, (int64_t)bits);
        return;
    }
    char digits[LNR_NUMBER_ROOM];
    lnr_dtype dtype = (tag & 7) == LNR_FIXED32 ? LNR_FLOAT32 : LNR_FLOAT64;
    lnr_text_append_raw(printer->text, digits, lnr_real_format(dtype, bits, digits));
}

void lnr_print_pairs(lnr_printer *printer, lnr_message message, uint32_t tag, uint32_t second) {
    lnr_put(printer, "[");
    lnr_field pair;
    for (int64_t i = 0; lnr_message_seek(&message, tag, &pair); i++) {
        lnr_put(printer, i ? ", " : "");
        lnr_print_string(printer, lnr_onnx_string(pair.content, ONNX_ENTRY_KEY));
        lnr_put(printer, ": ");
        if (second == ONNX_OPSET_VERSION) {
            lnr_print_number(printer, second, lnr_message_field(pair.content, second).bits);
        } else {
            lnr_print_string(printer, lnr_onnx_string(pair.content, second));
        }
    }
    lnr_put(printer, "]");
}

// Types -------------------------------------------------------------------------------------------

static const lnr_word *element_word(lnr_message message, uint32_t tag) {
    const lnr_word *word = lnr_word_at(lnr_element_words, lnr_message_field(message, tag).bits);
    return word ? word : &lnr_element_words[LNR_UNKNOWN_DTYPE];
}

static void print_tensor_type(lnr_printer *printer, lnr_message type) {
    lnr_put(printer, element_word(type, ONNX_TENSOR_TYPE_ELEMENT)->text);
    lnr_field shape = lnr_message_field(type, ONNX_TENSOR_TYPE_SHAPE), dim;
    int64_t rank = 0;
    while (lnr_message_seek(&shape.content, ONNX_SHAPE_DIM, &dim)) {
        lnr_put(printer, rank++ ? ", " : "[");
        lnr_field size = lnr_message_field(dim.content, ONNX_DIM_VALUE);
        lnr_bytes name = lnr_onnx_string(dim.content, ONNX_DIM_PARAM);
        if (size.tag) {
            lnr_print_number(printer, size.tag, size.bits);
        } else if (name.size) {
            lnr_print_string(printer, name);
        } else {
            lnr_put(printer, "?");
        }
    }
    lnr_put(printer, rank ? "]" : shape.tag ? "" : "[]");
}

static const lnr_word *find_container(lnr_message type) {
    const lnr_word *word = lnr_container_words;
    while (word->text && !lnr_message_field(type, word->tag).tag) {
        word++;
    }
    return word->text ? word : NULL;
}

bool lnr_print_type(lnr_printer *printer, lnr_message type) {
    size_t open = 0;
    for (const lnr_word *container; (container = find_container(type)); open++) {
        lnr_message content = lnr_message_field(type, container->tag).content;
        lnr_text_append(printer->text, "%s(", container->text);
        if (container->tag == ONNX_TYPE_SPARSE_TENSOR) {
            print_tensor_type(printer, content);
        } else if (container->tag == ONNX_TYPE_OPAQUE) {
            lnr_print_string(printer, lnr_onnx_string(content, ONNX_OPAQUE_DOMAIN));
            lnr_put(printer, ", ");
            lnr_print_string(printer, lnr_onnx_string(content, ONNX_OPAQUE_NAME));
        } else if (container->tag == ONNX_TYPE_MAP) {
            lnr_text_append(printer->text, "%s, ", element_word(content, ONNX_MAP_KEY)->text);
        }
        type = lnr_message_field(content, container->inner).content;
    }
    lnr_field tensor = lnr_message_field(type, ONNX_TYPE_TENSOR);
    if (tensor.tag) {
        print_tensor_type(printer, tensor.content);
    }
    for (size_t i = 0; i < open; i++) {
        lnr_put(printer, ")");
    }
    return open || tensor.tag;
}

// Tensors -----------------------------------------------------------------------------------------

// The items of a tensor, from its raw data or else from the field for its type.
typedef struct elements {
    lnr_dtype dtype;
    lnr_bytes raw;
    lnr_numbers typed;
    int64_t count, taken;
} elements;

// The bits of raw data that make one item of the text. A complex number is two items, and elements
// of 4 bits and fewer stay packed into bytes.
static int item_width(lnr_dtype dtype) {
    int bits = lnr_dtype_bits(dtype);
    return lnr_dtype_in(dtype, LNR_COMPLEX) ? bits / 2 : bits <= 4 ? 8 : bits;
}

static uint64_t take_raw(elements *items, int width) {
    uint64_t bits = 0, position = (uint64_t)items->taken * (uint64_t)width;
    memcpy(&bits, items->raw.data + position / 8, (position % 8 + (uint64_t)width + 7) / 8);
    bits = bits >> position % 8 & UINT64_MAX >> (64 - width);
    uint64_t sign = lnr_dtype_in(items->dtype, LNR_SIGNED) ? (uint64_t)1 << (width - 1) : 0;
    return (bits ^ sign) - sign;
}

static uint64_t take_number(elements *items) {
    uint64_t bits = 0;
    if (items->raw.size) {
        bits = take_raw(items, item_width(items->dtype));
    } else {
        lnr_numbers_next(&items->typed, &bits);
    }
    items->taken++;
    return bits;
}

static void print_element(lnr_printer *printer, elements *items) {
    lnr_field string;
    if (items->typed.tag == ONNX_TENSOR_STRING_DATA) {
        bool found = lnr_message_seek(&items->typed.message, items->typed.tag, &string);
        lnr_print_string(printer, found ? string.content.bytes : (lnr_bytes){0});
    } else if (items->dtype == LNR_UINT64) {
        lnr_text_append(printer->text, "%" PRIu64, take_number(items));
    } else {
        lnr_print_number(printer, items->typed.tag, take_number(items));
    }
}

static elements find_elements(lnr_message tensor, const lnr_word *word, int64_t in_shape) {
    elements items = {(lnr_dtype)(word - lnr_element_words),
                      lnr_onnx_string(tensor, ONNX_TENSOR_RAW_DATA),
                      {tensor, word->tag}};
    if (word->tag == ONNX_TENSOR_STRING_DATA) {
        items.count = lnr_message_count(tensor, word->tag);
    } else if (items.raw.size && word->tag) {
        int width = item_width(items.dtype);
        items.count = (int64_t)items.raw.size * 8 / width;
        items.count = width % 8 ? lnr_min(items.count, in_shape) : items.count;
    } else if (word->tag) {
        items.count = lnr_numbers_count(items.typed);
    }
    return items;
}

static void print_elements(lnr_printer *printer, elements items) {
    bool wraps = items.count > FEW_INTEGERS;
    lnr_put(printer, "{");
    printer->depth++;
    for (int64_t i = 0; i < items.count; i++) {
        bool starts_line = wraps && i % ELEMENTS_IN_A_LINE == 0;
        lnr_put(printer, i == 0 ? "" : starts_line ? "," : ", ");
        if (starts_line) {
            lnr_put_line(printer);
        }
        print_element(printer, &items);
    }
    printer->depth--;
    lnr_put(printer, "}");
}

// Gives the number of elements.
static int64_t print_tensor_shape(lnr_printer *printer, lnr_message tensor) {
    lnr_numbers dims = {tensor, ONNX_TENSOR_DIMS};
    int64_t rank = 0, count = 1;
    for (uint64_t size; lnr_numbers_next(&dims, &size);) {
        lnr_put(printer, rank++ ? ", " : "[");
        lnr_print_number(printer, dims.tag, size);
        count = lnr_saturating_mul(count, (int64_t)size);
    }
    lnr_put(printer, rank ? "]" : "");
    return count;
}

void lnr_print_tensor(lnr_printer *printer, lnr_message tensor, bool is_initializer) {
    const lnr_word *word = element_word(tensor, ONNX_TENSOR_DATA_TYPE);
    lnr_put(printer, word->text);
    int64_t count = print_tensor_shape(printer, tensor);
    lnr_put(printer, " ");
    if (is_initializer) {
        lnr_print_name(printer, lnr_onnx_string(tensor, ONNX_TENSOR_NAME));
        lnr_put(printer, " = ");
    }
    elements items = find_elements(tensor, word, count);
    bool is_weight = count > (lnr_dtype_in(items.dtype, LNR_INDICES) ? FEW_INTEGERS : FEW_OTHERS);
    if ((is_weight && !printer->with_weights) || (count && !items.count)) {
        lnr_put(printer, "...");
    } else {
        print_elements(printer, items);
    }
}
