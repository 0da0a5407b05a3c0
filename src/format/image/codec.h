// What the reader of each format is written with.

#ifndef LNR_FORMAT_IMAGE_CODEC_H
#define LNR_FORMAT_IMAGE_CODEC_H

#include <string.h>

#include "format/image/image.h"

typedef struct lnr_decoding {
    lnr_bytes bytes;
    size_t position; // It may be past the end.
    lnr_image *image;
    lnr_status *status; // A failure that is not the fault of the bytes.
} lnr_decoding;

// Returns whether the image is complete.
typedef bool lnr_codec(lnr_decoding *decoding);

lnr_codec lnr_decode_bmp, lnr_decode_pnm, lnr_decode_jpeg, lnr_decode_png, lnr_decode_tiff,
    lnr_decode_webp, lnr_decode_jpeg2000;

// Gives the image black pixels. Returns false if it cannot, or if there would be none.
bool lnr_decoding_allocate(lnr_decoding *decoding, int64_t height, int64_t width);

// Copies out the next bytes, and returns how many there were.
size_t lnr_decoding_read(lnr_decoding *decoding, void *to, size_t size);

static inline size_t lnr_decoding_left(const lnr_decoding *decoding) {
    return decoding->position < decoding->bytes.size ? decoding->bytes.size - decoding->position
                                                     : 0;
}

// Keeps a failure, and returns whether there was none.
static inline bool lnr_decoding_check(lnr_decoding *decoding, lnr_status *status) {
    decoding->status = status;
    return !status;
}

// A sample from 0 to `greatest`, rounded to a byte.
static inline uint8_t lnr_sample_to_byte(int64_t sample, int64_t greatest) {
    return (uint8_t)((lnr_clamp(sample, 0, greatest) * 255 + greatest / 2) / greatest);
}

#endif
