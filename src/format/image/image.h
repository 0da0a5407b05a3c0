// Decodes images. BMP and PNM are read here, and the other formats by optional libraries.

#ifndef LNR_FORMAT_IMAGE_IMAGE_H
#define LNR_FORMAT_IMAGE_IMAGE_H

#include "base/file.h"

// Rows from the top, of three bytes a pixel. Grey is repeated, and transparency is dropped.
typedef struct lnr_image {
    int64_t height, width;
    uint8_t *rgb; // For `lnr_free`.
} lnr_image;

// Bytes that are damaged, or in no known format, give an image without pixels and are no failure.
// It fails for want of a library or of memory, and for an image that is too large.
LNR_MUST_USE lnr_status *lnr_image_decode(lnr_bytes bytes, lnr_image *image);

#endif
