// Reads JPEG through libjpeg, whose default upsampling is the one that ONNX specifies.

#include "base/library.h"
#include "format/image/codec.h"

#ifdef LNR_LIBRARY_FILE

#include <setjmp.h>
#include <stdio.h>

// This needs the above, and the list of errors needs this.
#include <jpeglib.h>

#include <jerror.h>

// clang-format off
#define FUNCTIONS(F)                                                                               \
    F(jpeg_std_error) F(jpeg_CreateDecompress) F(jpeg_mem_src) F(jpeg_read_header)                 \
    F(jpeg_start_decompress) F(jpeg_read_scanlines) F(jpeg_destroy_decompress)
// clang-format on

LNR_LIBRARY("libjpeg", FUNCTIONS);

// Every scan of a progressive file costs a pass over the image, however few bytes it has.
enum { MOST_SCANS = 500 };

static void give_up(j_common_ptr jpeg) {
    longjmp(*(jmp_buf *)jpeg->client_data, 1);
}

// The library would only warn of a file that ends early, and make up the rest.
static void hear(j_common_ptr jpeg, int level) {
    if (level < 0 && jpeg->err->msg_code == JWRN_JPEG_EOF) {
        give_up(jpeg);
    }
}

static void count_scans(j_common_ptr jpeg) {
    if (((j_decompress_ptr)jpeg)->input_scan_number > MOST_SCANS) {
        give_up(jpeg);
    }
}

// Four channels are inks, which files store inverted.
static void convert_row(const JSAMPLE *from, int channels, uint8_t *rgb, int64_t width) {
    for (int64_t i = 0; i < 3 * width; i++) {
        const JSAMPLE *pixel = from + i / 3 * channels;
        rgb[i] = channels == 4 ? (pixel[i % 3] * pixel[3] + 127) / 255 : pixel[0];
    }
}

static bool read_image(lnr_decoding *decoding, j_decompress_ptr jpeg) {
    api.jpeg_mem_src(jpeg, decoding->bytes.data, decoding->bytes.size);
    api.jpeg_read_header(jpeg, TRUE);
    if (!lnr_decoding_allocate(decoding, jpeg->image_height, jpeg->image_width)) {
        return false;
    }
    api.jpeg_start_decompress(jpeg);
    const lnr_image *image = decoding->image;
    int channels = jpeg->output_components;
    JSAMPARRAY spare =
        jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * channels, 1);
    for (int64_t row = 0; row < image->height; row++) {
        JSAMPROW rgb = image->rgb + 3 * row * image->width;
        api.jpeg_read_scanlines(jpeg, channels == 3 ? &rgb : spare, 1);
        if (channels != 3) {
            convert_row(spare[0], channels, rgb, image->width);
        }
    }
    return true;
}

static bool read_or_escape(lnr_decoding *decoding, j_decompress_ptr jpeg,
                           struct jpeg_progress_mgr *progress) {
    if (setjmp(*(jmp_buf *)jpeg->client_data)) {
        return false;
    }
    api.jpeg_CreateDecompress(jpeg, JPEG_LIB_VERSION, sizeof *jpeg);
    jpeg->progress = progress;
    return read_image(decoding, jpeg);
}

bool lnr_decode_jpeg(lnr_decoding *decoding) {
    if (!lnr_decoding_check(decoding, lnr_library_open(&library))) {
        return false;
    }
    jmp_buf escape;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress = {count_scans};
    struct jpeg_decompress_struct jpeg = {.err = api.jpeg_std_error(&errors),
                                          .client_data = &escape};
    errors.error_exit = give_up;
    errors.emit_message = hear;
    bool is_complete = read_or_escape(decoding, &jpeg, &progress);
    api.jpeg_destroy_decompress(&jpeg);
    return is_complete;
}

#else

bool lnr_decode_jpeg(lnr_decoding *decoding) {
    return lnr_decoding_check(decoding, lnr_library_left_out("libjpeg"));
}

#endif
