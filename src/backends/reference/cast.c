// Reference kernels that change the type of each element.

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "base/ascii.h"
#include "format/text_number.h"
#include "ir/minifloat.h"

// Numbers as text ---------------------------------------------------------------------------------

// Spelled as ONNX Runtime spells it, since a model may go on to look the string up.
static size_t format_real(double value, char text[LNR_NUMBER_ROOM]) {
    if (!isfinite(value)) {
        const char *word = isnan(value) ? "NaN" : value < 0 ? "-INF" : "INF";
        return (size_t)snprintf(text, LNR_NUMBER_ROOM, "%s", word);
    }
    snprintf(text, LNR_NUMBER_ROOM, "%.8g", value);
    // The locale chooses the decimal point, which may be several bytes.
    size_t length = 0;
    for (const char *next = text; *next; next++) {
        if (strchr("0123456789+-e", *next)) {
            text[length++] = *next;
        } else if (text[length - 1] != '.') {
            text[length++] = '.';
        }
    }
    return length;
}

static lnr_status *to_string(lnr_heap *heap, lnr_number number, lnr_string *string) {
    char text[LNR_NUMBER_ROOM];
    size_t length = number.kind == LNR_REAL ? format_real(number.real, text)
                    : number.kind == LNR_NATURAL
                        ? (size_t)snprintf(text, sizeof text, "%" PRIu64, number.bits)
                        : (size_t)snprintf(text, sizeof text, "%" PRId64, number.integer);
    return lnr_heap_string(heap, text, length, string);
}

// Takes off the spaces around a number, and a plus sign.
static lnr_bytes trim(lnr_string string) {
    string = lnr_trim(string);
    lnr_bytes text = {(const uint8_t *)string.data, string.size};
    bool has_plus = text.size > 1 && text.data[0] == '+' && text.data[1] != '-';
    return has_plus ? (lnr_bytes){text.data + 1, text.size - 1} : text;
}

// Keeps the digits that a double would lose. Returns false for anything but a 64-bit integer.
static bool parse_integer(lnr_bytes text, lnr_number *number) {
    bool negative = text.data[0] == '-';
    uint64_t magnitude = 0;
    for (size_t i = negative; i < text.size; i++) {
        unsigned digit = text.data[i] - (unsigned)'0';
        if (digit > 9 || magnitude > (UINT64_MAX - digit) / 10) {
            return false;
        }
        magnitude = magnitude * 10 + digit;
    }
    *number = negative ? (lnr_number){LNR_INTEGER, .bits = -magnitude}
                       : (lnr_number){LNR_NATURAL, .bits = magnitude};
    return text.size > negative && (!negative || magnitude <= (uint64_t)1 << 63);
}

static lnr_status *from_string(lnr_string string, lnr_dtype dtype, lnr_number *number) {
    lnr_bytes text = trim(string);
    if (text.size && !lnr_dtype_in(dtype, LNR_ANY_FLOAT) && parse_integer(text, number)) {
        return NULL;
    }
    number->kind = LNR_REAL;
    if (text.size && lnr_real_parse(LNR_FLOAT64, text, &number->bits)) {
        return NULL;
    }
    return lnr_fail(LNR_INVALID_ARGUMENT, "the input holds \"%.*s\", which cannot be read as %s",
                    (int)lnr_min((int64_t)string.size, 80), string.size ? string.data : "",
                    lnr_dtype_name(dtype));
}

// Kernels -----------------------------------------------------------------------------------------

static lnr_status *run_bit_cast(const lnr_call *call) {
    const lnr_view *input = call->inputs[0], *output = call->outputs[0];
    int64_t bytes = lnr_view_bytes(output);
    memcpy(output->data, input->data, (size_t)bytes);
    // Other kernels rely on a bool being 0 or 1.
    for (int64_t i = 0; output->dtype == LNR_BOOL && i < bytes; i++) {
        lnr_store_int(LNR_BOOL, output->data, i, ((const uint8_t *)input->data)[i]);
    }
    return NULL;
}

static lnr_status *run_cast(const lnr_call *call) {
    const lnr_view *input = call->inputs[0], *output = call->outputs[0];
    if (input->dtype == output->dtype) {
        return run_bit_cast(call);
    }
    lnr_rounding rounding = {!lnr_node_int(call->node, "saturate"),
                             (lnr_power_rounding)lnr_node_choice(call->node, "round_mode")};
    int64_t count = lnr_view_count(output);
    for (int64_t i = 0; i < count; i++) {
        lnr_number number = {0};
        if (input->dtype == LNR_STRING) {
            LNR_TRY(from_string(((const lnr_string *)input->data)[i], output->dtype, &number));
        } else {
            number = lnr_number_load(input, i);
        }
        if (output->dtype == LNR_STRING) {
            LNR_TRY(to_string(call->heap, number, (lnr_string *)output->data + i));
        } else if (lnr_dtype_in(output->dtype, LNR_NARROW_FLOATS)) {
            ((uint8_t *)output->data)[i] = (uint8_t)lnr_minifloat_encode(
                output->dtype, lnr_number_to_double(number), rounding);
        } else {
            lnr_number_store(output, i, number);
        }
    }
    return NULL;
}

const lnr_kernel lnr_reference_cast_kernels[] = {
    {"Cast", LNR_ANY_DTYPE, run_cast},
    {"BitCast", LNR_ANY_DTYPE, run_bit_cast},
    {0},
};
