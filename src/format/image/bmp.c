// Reads Windows bitmaps: with a palette, with runs, or with colours in fields of bits.

#include "format/image/codec.h"

enum { FILE_HEADER = 14, CORE_HEADER = 12, INFO_HEADER = 40 };
enum { PLAIN, RUNS_OF_8, RUNS_OF_4, BIT_FIELDS, ALPHA_BIT_FIELDS = 6 };

typedef struct bitmap {
    lnr_decoding *decoding;
    int64_t width, height;
    bool is_top_down;
    uint32_t bits, compression;
    uint32_t masks[3];
    uint8_t palette[256][3];
} bitmap;

// A little-endian number. What lies past the end counts as zero.
static uint32_t next_number(lnr_decoding *decoding, size_t size) {
    uint8_t bytes[4] = {0};
    lnr_decoding_read(decoding, bytes, size);
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static uint32_t number_at(lnr_decoding *decoding, size_t position, size_t size) {
    decoding->position = position;
    return next_number(decoding, size);
}

static void read_colours(bitmap *file, uint32_t header) {
    lnr_decoding *decoding = file->decoding;
    bool has_masks = file->compression == BIT_FIELDS || file->compression == ALPHA_BIT_FIELDS;
    int width = file->bits == 16 ? 5 : 8;
    for (int i = 0; i < 3; i++) {
        file->masks[i] = has_masks ? number_at(decoding, FILE_HEADER + INFO_HEADER + 4 * i, 4)
                                   : ((1U << width) - 1) << (2 - i) * width;
    }
    decoding->position = (size_t)FILE_HEADER + header;
    for (int i = 0; file->bits <= 8 && i < 1 << file->bits; i++) {
        uint32_t colour = next_number(decoding, header == CORE_HEADER ? 3 : 4);
        memcpy(file->palette[i], (uint8_t[]){colour >> 16, colour >> 8, colour}, 3);
    }
}

// Leaves the position at the pixels.
static bool read_header(bitmap *file) {
    lnr_decoding *decoding = file->decoding;
    uint32_t start = number_at(decoding, 10, 4), header = next_number(decoding, 4);
    size_t field = header == CORE_HEADER ? 2 : 4;
    file->width = (int32_t)next_number(decoding, field);
    int64_t height = (int32_t)next_number(decoding, field);
    file->is_top_down = height < 0;
    file->height = height < 0 ? -height : height;
    file->bits = next_number(decoding, 4) >> 16;
    file->compression = header == CORE_HEADER ? PLAIN : next_number(decoding, 4);
    read_colours(file, header);
    decoding->position = start;
    uint32_t bits = file->bits;
    switch (header == CORE_HEADER || header >= INFO_HEADER ? file->compression : UINT32_MAX) {
    case PLAIN:
        return bits == 24 || (bits >= 1 && bits <= 32 && !(bits & (bits - 1)));
    case RUNS_OF_8:
    case RUNS_OF_4:
        return bits == 8 / file->compression;
    case BIT_FIELDS:
    case ALPHA_BIT_FIELDS:
        return bits == 16 || bits == 24 || bits == 32;
    default:
        return false;
    }
}

// Runs may stray outside the image, where they are lost.
static void paint(const bitmap *file, int64_t row, int64_t column, uint32_t value) {
    if (row >= file->height || column >= file->width) {
        return;
    }
    row = file->is_top_down ? row : file->height - 1 - row;
    uint8_t *pixel = file->decoding->image->rgb + 3 * (row * file->width + column);
    for (int i = 0; i < 3; i++) {
        uint32_t mask = file->masks[i];
        pixel[i] = file->bits <= 8 ? file->palette[value][i]
                   : mask          ? (uint8_t)((uint64_t)(value & mask) * 255 / mask)
                                   : 0;
    }
}

// Of the palette indices that share a byte, the first is in its highest bits.
static uint32_t index_within(uint32_t byte, uint32_t bits, int64_t count) {
    return byte >> (8 - bits - count * bits % 8) & ((1U << bits) - 1);
}

// Reads pixels that are written out one by one, and then the padding up to a multiple of bytes.
static void read_pixels(const bitmap *file, int64_t row, int64_t column, int64_t count,
                        int64_t multiple) {
    size_t start = file->decoding->position;
    for (int64_t i = 0; i < count; i++) {
        size_t position = start + (size_t)(i * file->bits / 8);
        uint32_t value = number_at(file->decoding, position, (file->bits + 7) / 8);
        paint(file, row, column + i, file->bits < 8 ? index_within(value, file->bits, i) : value);
    }
    file->decoding->position =
        start + (size_t)lnr_round_up(lnr_ceil_div(count * file->bits, 8), multiple);
}

static bool read_runs(const bitmap *file) {
    enum { END_OF_ROW, END_OF_IMAGE, JUMP };
    lnr_decoding *decoding = file->decoding;
    int64_t row = 0, column = 0;
    while (row < file->height && lnr_decoding_left(decoding) >= 2) {
        uint32_t count = next_number(decoding, 1), value = next_number(decoding, 1);
        if (count > 0) {
            for (uint32_t i = 0; i < count; i++) {
                paint(file, row, column++, index_within(value, file->bits, i));
            }
        } else if (value == END_OF_ROW) {
            row++;
            column = 0;
        } else if (value == END_OF_IMAGE) {
            return true;
        } else if (value == JUMP) {
            column += next_number(decoding, 1);
            row += next_number(decoding, 1);
        } else {
            read_pixels(file, row, column, value, 2);
            column += value;
        }
    }
    return row >= file->height;
}

bool lnr_decode_bmp(lnr_decoding *decoding) {
    bitmap file = {decoding};
    if (!read_header(&file) || file.width < 1) {
        return false;
    }
    if (file.compression == RUNS_OF_8 || file.compression == RUNS_OF_4) {
        return lnr_decoding_allocate(decoding, file.height, file.width) && read_runs(&file);
    }
    // The last row can do without its padding.
    int64_t used = lnr_ceil_div(file.width * file.bits, 8), stride = lnr_round_up(used, 4);
    if (((int64_t)lnr_decoding_left(decoding) + stride - used) / stride < file.height ||
        !lnr_decoding_allocate(decoding, file.height, file.width)) {
        return false;
    }
    for (int64_t row = 0; row < file.height; row++) {
        read_pixels(&file, row, 0, file.width, 4);
    }
    return true;
}
