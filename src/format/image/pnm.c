// Reads the portable bitmap, greymap and pixmap formats, as text (P1 to P3) or binary (P4 to P6).

#include "base/ascii.h"
#include "format/image/codec.h"

// Gives -1 at the end.
static int next_byte(lnr_decoding *decoding) {
    return lnr_decoding_left(decoding) ? decoding->bytes.data[decoding->position++] : -1;
}

// The next byte that is neither a space nor in a comment.
static int next_visible(lnr_decoding *decoding) {
    for (bool in_comment = false;;) {
        int byte = next_byte(decoding);
        in_comment = byte == '#' || (in_comment && byte != '\n' && byte != '\r');
        if (byte < 0 || (!in_comment && byte > ' ')) {
            return byte;
        }
    }
}

// Takes a number and the byte after it. Gives -1 if there is none, or it is absurdly large.
static int64_t next_number(lnr_decoding *decoding) {
    int byte = next_visible(decoding);
    int64_t number = lnr_is_digit(byte) ? 0 : -1;
    for (; lnr_is_digit(byte) && number <= INT32_MAX; byte = next_byte(decoding)) {
        number = 10 * number + (byte - '0');
    }
    decoding->position -= byte == '#';
    return number <= INT32_MAX ? number : -1;
}

// Gives a negative number if the sample is not there. In a bitmap, 1 is black.
static int64_t next_sample(lnr_decoding *decoding, int kind, int64_t greatest, int64_t column) {
    if (kind == '1') {
        int digit = next_visible(decoding);
        return digit == '0' || digit == '1' ? '1' - digit : -1;
    }
    if (kind <= '3') {
        return next_number(decoding);
    }
    if (kind == '4') {
        decoding->position -= column % 8 != 0;
        int bits = next_byte(decoding);
        return bits < 0 ? -1 : ~bits >> (7 - column % 8) & 1;
    }
    int64_t high = greatest > 255 ? next_byte(decoding) : 0, low = next_byte(decoding);
    return low < 0 ? -1 : 256 * high + low;
}

bool lnr_decode_pnm(lnr_decoding *decoding) {
    decoding->position = 1;
    int kind = next_byte(decoding);
    int64_t width = next_number(decoding), height = next_number(decoding);
    int64_t greatest = kind == '1' || kind == '4' ? 1 : next_number(decoding);
    if (kind < '1' || kind > '6' || greatest < 1 || greatest > UINT16_MAX ||
        width * height / 8 > (int64_t)lnr_decoding_left(decoding) ||
        !lnr_decoding_allocate(decoding, height, width)) {
        return false;
    }
    bool has_colour = kind == '3' || kind == '6';
    int64_t sample = 0;
    for (int64_t i = 0; i < 3 * height * width && sample >= 0; i++) {
        if (has_colour || i % 3 == 0) {
            sample = next_sample(decoding, kind, greatest, i / 3 % width);
        }
        decoding->image->rgb[i] = lnr_sample_to_byte(sample, greatest);
    }
    return sample >= 0;
}
