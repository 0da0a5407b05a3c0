// Reference kernels on codes that are packed into words.

#include "ops/packed.h"

#include <inttypes.h>

#include "backends/reference/families.h"

// One row along the node's axis, as a list of elements and, for words, as a stream of bits.
typedef struct row {
    const lnr_view *view;
    int64_t start, stride, length;
    int64_t next_bit;
} row;

static row row_of(const lnr_view *view, int axis, int64_t index) {
    int64_t inner = lnr_view_span(view, axis + 1, view->rank), length = view->shape[axis];
    return (row){view, index / inner * length * inner + index % inner, inner, length};
}

static uint64_t get(const row *from, int64_t index) {
    return (uint64_t)lnr_load_int(from->view->dtype, from->view->data,
                                  from->start + index * from->stride);
}

static void set(const row *to, int64_t index, uint64_t value) {
    lnr_store_int(to->view->dtype, to->view->data, to->start + index * to->stride, (int64_t)value);
}

// The words must start as zeros.
static void put_bits(row *words, uint64_t number, int width) {
    int word_bits = lnr_dtype_bits(words->view->dtype);
    for (int done = 0; done < width;) {
        int64_t bit = words->next_bit + done, word = bit / word_bits;
        set(words, word, get(words, word) | number >> done << bit % word_bits);
        done += (int)(word_bits - bit % word_bits);
    }
    words->next_bit += width;
}

static uint64_t take_bits(row *words, int width) {
    int word_bits = lnr_dtype_bits(words->view->dtype);
    uint64_t number = 0;
    for (int done = 0; done < width;) {
        int64_t bit = words->next_bit + done;
        number |= get(words, bit / word_bits) >> bit % word_bits << done;
        done += (int)(word_bits - bit % word_bits);
    }
    words->next_bit += width;
    return number & (((uint64_t)1 << width) - 1);
}

static lnr_status *pack(row codes, row words, lnr_grouping grouping) {
    for (int64_t first = 0; first < codes.length; first += grouping.size) {
        uint64_t number = 0;
        for (int64_t i = lnr_min(first + grouping.size, codes.length); i-- > first;) {
            uint64_t code = get(&codes, i);
            if (code >= (uint64_t)grouping.radix) {
                return lnr_fail(LNR_INVALID_ARGUMENT,
                                "X holds the code %" PRIu64 ", but each must be below %" PRId64,
                                code, grouping.radix);
            }
            number = number * (uint64_t)grouping.radix + code;
        }
        put_bits(&words, number, grouping.width);
    }
    return NULL;
}

static lnr_status *unpack(row words, row codes, lnr_grouping grouping) {
    uint64_t number = 0;
    for (int64_t i = 0; i < codes.length; i++, number /= (uint64_t)grouping.radix) {
        number = i % grouping.size ? number : take_bits(&words, grouping.width);
        set(&codes, i, number % (uint64_t)grouping.radix);
    }
    return NULL;
}

static lnr_status *each_row(const lnr_call *call,
                            lnr_status *function(row from, row to, lnr_grouping grouping)) {
    const lnr_view *input = call->inputs[0], *output = call->outputs[0];
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), output->rank);
    lnr_grouping grouping;
    LNR_TRY(lnr_node_grouping(call->node, &grouping));
    for (int64_t i = 0, rows = lnr_view_count(output) / output->shape[axis]; i < rows; i++) {
        LNR_TRY(function(row_of(input, axis, i), row_of(output, axis, i), grouping));
    }
    return NULL;
}

static lnr_status *run_pack(const lnr_call *call) {
    memset(call->outputs[0]->data, 0, (size_t)lnr_view_bytes(call->outputs[0]));
    return each_row(call, pack);
}

static lnr_status *run_unpack(const lnr_call *call) {
    return each_row(call, unpack);
}

static lnr_status *run_dequantize_packed(const lnr_call *call) {
    const lnr_block_format *format = lnr_block_format_find(lnr_node_string(call->node, "format"));
    const lnr_view *output = call->outputs[0];
    const uint8_t *block = call->inputs[0]->data;
    for (int64_t next = 0, count = lnr_view_count(output); next < count; block += format->bytes) {
        for (int i = 0; i < format->elements; i++) {
            lnr_store_float(output->dtype, output->data, next++, format->decode(block, i));
        }
    }
    return NULL;
}

const lnr_kernel lnr_reference_packed_kernels[] = {
    {"Pack", LNR_UNSIGNED, run_pack},
    {"Unpack", LNR_UNSIGNED, run_unpack},
    {"DequantizePacked", LNR_FLOATS, run_dequantize_packed},
    {0},
};
