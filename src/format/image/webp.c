// Reads WebP through libwebp.

#include "base/library.h"
#include "format/image/codec.h"

#ifdef LNR_LIBRARY_FILE

#include <webp/decode.h>

#define FUNCTIONS(F) F(WebPGetInfo) F(WebPDecodeRGBInto)

LNR_LIBRARY("libwebp", FUNCTIONS);

bool lnr_decode_webp(lnr_decoding *decoding) {
    lnr_bytes bytes = decoding->bytes;
    int width, height;
    return lnr_decoding_check(decoding, lnr_library_open(&library)) &&
           api.WebPGetInfo(bytes.data, bytes.size, &width, &height) &&
           lnr_decoding_allocate(decoding, height, width) &&
           api.WebPDecodeRGBInto(bytes.data, bytes.size, decoding->image->rgb,
                                 (size_t)3 * width * height, 3 * width);
}

#else

bool lnr_decode_webp(lnr_decoding *decoding) {
    return lnr_decoding_check(decoding, lnr_library_left_out("libwebp"));
}

#endif
