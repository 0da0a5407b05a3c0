// Reads PNG through libpng. Samples are taken as they are stored, without a correction of gamma.

#include "base/library.h"
#include "format/image/codec.h"

#ifdef LNR_LIBRARY_FILE

#include <png.h>
#include <setjmp.h>

// clang-format off
#define FUNCTIONS(F)                                                                               \
    F(png_create_read_struct) F(png_create_info_struct) F(png_destroy_read_struct)                 \
    F(png_get_error_ptr) F(png_set_read_fn) F(png_get_io_ptr) F(png_read_info)                     \
    F(png_get_image_height) F(png_get_image_width) F(png_set_expand) F(png_set_strip_16)           \
    F(png_set_strip_alpha) F(png_set_gray_to_rgb) F(png_set_interlace_handling)                    \
    F(png_read_update_info) F(png_get_rowbytes) F(png_read_row)
// clang-format on

LNR_LIBRARY("libpng", FUNCTIONS);

typedef struct reader {
    jmp_buf escape;
    png_structp png;
    png_infop info;
} reader;

static void give_up(png_structp png, png_const_charp message) {
    (void)message;
    longjmp(((reader *)api.png_get_error_ptr(png))->escape, 1);
}

static void ignore(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    if (lnr_decoding_read(api.png_get_io_ptr(png), to, size) < size) {
        give_up(png, NULL);
    }
}

static bool read_image(lnr_decoding *decoding, png_structp png, png_infop info) {
    api.png_set_read_fn(png, decoding, read_bytes);
    api.png_read_info(png, info);
    int64_t height = api.png_get_image_height(png, info),
            width = api.png_get_image_width(png, info);
    api.png_set_expand(png);
    api.png_set_strip_16(png);
    api.png_set_strip_alpha(png);
    api.png_set_gray_to_rgb(png);
    int passes = api.png_set_interlace_handling(png);
    api.png_read_update_info(png, info);
    if (api.png_get_rowbytes(png, info) != (size_t)(3 * width) ||
        !lnr_decoding_allocate(decoding, height, width)) {
        return false;
    }
    for (int64_t i = 0; i < passes * height; i++) {
        api.png_read_row(png, decoding->image->rgb + i % height * 3 * width, NULL);
    }
    return true;
}

static bool read_or_escape(lnr_decoding *decoding, reader *with) {
    if (setjmp(with->escape)) {
        return false;
    }
    with->png = api.png_create_read_struct(PNG_LIBPNG_VER_STRING, with, give_up, ignore);
    with->info = api.png_create_info_struct(with->png);
    return lnr_decoding_check(decoding, with->info ? NULL : lnr_out_of_memory()) &&
           read_image(decoding, with->png, with->info);
}

bool lnr_decode_png(lnr_decoding *decoding) {
    if (!lnr_decoding_check(decoding, lnr_library_open(&library))) {
        return false;
    }
    reader with = {0};
    bool is_complete = read_or_escape(decoding, &with);
    api.png_destroy_read_struct(&with.png, &with.info, NULL);
    return is_complete;
}

#else

bool lnr_decode_png(lnr_decoding *decoding) {
    return lnr_decoding_check(decoding, lnr_library_left_out("libpng"));
}

#endif
