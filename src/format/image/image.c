// Tells an image's format by its first bytes, and hands it to that format's reader.

#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "format/image/codec.h"

// A few bytes can claim any size, so there is a limit to what they are believed about.
#define MOST_PIXELS ((int64_t)1 << 28)

#define MAGIC(text) text, sizeof(text) - 1

static const struct format {
    const char *name;
    lnr_codec *decode;
    const char *magic;
    size_t magic_size, offset;
} formats[] = {
    {"JPEG", lnr_decode_jpeg, MAGIC("\xff\xd8\xff")},
    {"PNG", lnr_decode_png, MAGIC("\x89PNG")},
    {"TIFF", lnr_decode_tiff, MAGIC("II*\0")},
    {"TIFF", lnr_decode_tiff, MAGIC("MM\0*")},
    {"TIFF", lnr_decode_tiff, MAGIC("II+\0")},
    {"TIFF", lnr_decode_tiff, MAGIC("MM\0+")},
    {"WebP", lnr_decode_webp, MAGIC("WEBP"), .offset = 8},
    {"JPEG 2000", lnr_decode_jpeg2000, MAGIC("jP  "), .offset = 4},
    {"JPEG 2000", lnr_decode_jpeg2000, MAGIC("\xff\x4f\xff\x51")},
    {"BMP", lnr_decode_bmp, MAGIC("BM")},
    {"PNM", lnr_decode_pnm, MAGIC("P")},
};

bool lnr_decoding_allocate(lnr_decoding *decoding, int64_t height, int64_t width) {
    if (height < 1 || width < 1) {
        return false;
    }
    if (lnr_saturating_mul(height, width) > MOST_PIXELS) {
        decoding->status =
            lnr_fail(LNR_UNSUPPORTED,
                     "it has %" PRId64 " by %" PRId64 " pixels, but %" PRId64 " is the most", width,
                     height, MOST_PIXELS);
        return false;
    }
    *decoding->image = (lnr_image){height, width, lnr_allocate_zeroed((size_t)(height * width), 3)};
    return lnr_decoding_check(decoding, decoding->image->rgb ? NULL : lnr_out_of_memory());
}

size_t lnr_decoding_read(lnr_decoding *decoding, void *to, size_t size) {
    size = size < lnr_decoding_left(decoding) ? size : lnr_decoding_left(decoding);
    if (size > 0) {
        memcpy(to, decoding->bytes.data + decoding->position, size);
        decoding->position += size;
    }
    return size;
}

lnr_status *lnr_image_decode(lnr_bytes bytes, lnr_image *image) {
    *image = (lnr_image){0};
    for (const struct format *format = formats; format < formats + LNR_COUNT(formats); format++) {
        if (bytes.size < format->offset + format->magic_size ||
            memcmp(bytes.data + format->offset, format->magic, format->magic_size) != 0) {
            continue;
        }
        lnr_decoding decoding = {bytes, .image = image};
        if (!format->decode(&decoding)) {
            lnr_free(image->rgb);
            *image = (lnr_image){0};
        }
        return lnr_status_within(decoding.status, "the image is a %s", format->name);
    }
    return NULL;
}
