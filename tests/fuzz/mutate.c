// Mutations that keep a model readable, so that they reach the shape rules and the kernels.

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "format/protobuf_write.h"
#include "fuzz/fuzz.h"

// A small number, or one beside a power of two, of either sign.
static uint64_t draw_integer(uint64_t *seed) {
    static const int powers[] = {4, 8, 16, 30, 31, 32, 40, 62, 63};
    uint64_t size =
        fuzz_draw(seed, 3)
            ? fuzz_draw(seed, fuzz_draw(seed, 4) ? 6 : 30)
            : ((uint64_t)1 << powers[fuzz_draw(seed, LNR_COUNT(powers))]) + fuzz_draw(seed, 3) - 1;
    return fuzz_draw(seed, 5) ? size : -size;
}

static uint32_t draw_float(uint64_t *seed) {
    static const float reals[] = {0,    -1,    0.5F,   3,        1e-40F, 1e-9F,
                                  3e9F, 1e19F, -3e38F, INFINITY, NAN};
    uint32_t bits;
    memcpy(&bits, &reals[fuzz_draw(seed, LNR_COUNT(reals))], sizeof bits);
    return bits;
}

// Gives 0 unless all of the bytes are fields with numbers such as ONNX has.
static uint64_t count_fields(lnr_bytes bytes) {
    lnr_message message = {bytes, &(lnr_wire_fault){0}};
    uint64_t count = 0;
    for (lnr_field field; lnr_message_next(&message, &field); count++) {
        if (field.tag >> 3 > 25 || (field.tag & 7) == LNR_FIXED64) {
            return 0;
        }
    }
    return message.fault->field ? 0 : count;
}

// Raw data is taken for int64 or float32 elements, and one of them is replaced.
static void change_element(lnr_writer *out, uint32_t tag, lnr_bytes bytes, uint64_t *seed) {
    size_t size = bytes.size % 8 || fuzz_draw(seed, 2) ? 4 : 8;
    uint64_t bits = size == 8 || !fuzz_draw(seed, 3) ? draw_integer(seed) : draw_float(seed);
    lnr_write_bytes(out, tag, bytes);
    lnr_bytes written = lnr_writer_bytes(out);
    if (bytes.size >= size && !out->exhausted) {
        size_t from_end = size * (1 + fuzz_draw(seed, bytes.size / size));
        memcpy((uint8_t *)written.data + written.size - from_end, &bits, size);
    }
}

static void mutate(lnr_writer *out, lnr_bytes bytes, uint64_t *seed);

// NOLINTBEGIN(misc-no-recursion): each level is shorter than the last.

static void mutate_field(lnr_writer *out, const lnr_field *field, uint64_t *seed) {
    if ((field->tag & 7) != LNR_DELIMITED) {
        lnr_write_number(out, field->tag, field->tag & 7 ? draw_float(seed) : draw_integer(seed));
    } else if (count_fields(field->content.bytes)) {
        lnr_writer inner = {0};
        mutate(&inner, field->content.bytes, seed);
        lnr_write_bytes(out, field->tag, lnr_writer_bytes(&inner));
        lnr_writer_release(&inner);
    } else {
        change_element(out, field->tag, field->content.bytes, seed);
    }
}

// Names are seldom worth changing, and large fields hold the most that is.
static uint64_t weight_of(const lnr_field *field) {
    lnr_bytes bytes = field->content.bytes;
    bool is_name = bytes.size && isalpha(bytes.data[0]) && !count_fields(bytes);
    return is_name ? 1 : 12 + (uint64_t)sqrt((double)bytes.size) * 4;
}

static void mutate(lnr_writer *out, lnr_bytes bytes, uint64_t *seed) {
    lnr_message message = {bytes, &(lnr_wire_fault){0}}, rest = message;
    uint64_t total = 0;
    lnr_field field;
    while (lnr_message_next(&rest, &field)) {
        total += weight_of(&field);
    }
    for (uint64_t mark = fuzz_draw(seed, total); lnr_message_next(&message, &field);) {
        uint64_t action = mark < weight_of(&field) ? fuzz_draw(seed, 32) : UINT64_MAX;
        mark -= weight_of(&field);
        if (action == UINT64_MAX || action == 0) {
            lnr_write_field(out, &field); // With 0 it is repeated, and with 1 dropped.
        }
        if (action != UINT64_MAX && action != 1) {
            mutate_field(out, &field, seed);
        }
    }
}

// NOLINTEND(misc-no-recursion)

size_t fuzz_mutate_message(uint8_t *data, size_t size, size_t capacity, uint64_t *seed) {
    lnr_writer out = {0};
    if (count_fields((lnr_bytes){data, size})) {
        mutate(&out, (lnr_bytes){data, size}, seed);
    }
    lnr_bytes mutant = lnr_writer_bytes(&out);
    size = mutant.size <= capacity ? mutant.size : 0;
    if (size) {
        memcpy(data, mutant.data, size);
    }
    lnr_writer_release(&out);
    return size;
}

size_t fuzz_mutate_number(uint8_t *data, size_t size, size_t capacity, uint64_t *seed) {
    size_t start = size ? fuzz_draw(seed, size) : 0;
    while (start < size && !isdigit(data[start])) {
        start++;
    }
    size_t end = start;
    while (end < size && isdigit(data[end])) {
        end++;
    }
    char number[24];
    size_t length =
        (size_t)snprintf(number, sizeof number, "%" PRId64, (int64_t)draw_integer(seed));
    if (start == end || start + length + size - end > capacity) {
        return 0;
    }
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, number, length);
    return start + length + size - end;
}
