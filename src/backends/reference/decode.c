// ImageDecoder: decodes an image, and puts its pixels in the format that the node asks for.

#include "backends/reference/families.h"
#include "base/memory.h"
#include "format/image/image.h"

enum { RGB, BGR, GRAYSCALE };

// ITU-R 601's luma in 16-bit fixed point, which is how image libraries round it.
static uint8_t luma(const uint8_t *rgb) {
    return (uint8_t)((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16);
}

static lnr_status *give_pixels(const lnr_call *call, const lnr_image *image) {
    int format = lnr_node_choice(call->node, "pixel_format");
    int64_t shape[] = {image->height, image->width, format == GRAYSCALE ? 1 : 3};
    const lnr_view *y;
    LNR_TRY(lnr_call_make(call, 0, 3, shape, &y));
    uint8_t *to = y->data;
    for (int64_t i = 0; i < image->height * image->width; i++) {
        const uint8_t *rgb = image->rgb + 3 * i;
        if (format == GRAYSCALE) {
            *to++ = luma(rgb);
        } else {
            *to++ = rgb[format == BGR ? 2 : 0];
            *to++ = rgb[1];
            *to++ = rgb[format == BGR ? 0 : 2];
        }
    }
    return NULL;
}

static lnr_status *run_image_decoder(const lnr_call *call) {
    const lnr_view *x = call->inputs[0];
    lnr_image image;
    LNR_TRY(lnr_image_decode((lnr_bytes){x->data, (size_t)lnr_view_count(x)}, &image));
    lnr_status *status = give_pixels(call, &image);
    lnr_free(image.rgb);
    return status;
}

const lnr_kernel lnr_reference_decode_kernels[] = {
    {"ImageDecoder", LNR_ONLY(LNR_UINT8), run_image_decoder},
    {0},
};
