// Reads the first image of a TIFF file through libtiff, whose versions from 4.5 on can be kept
// quiet without touching the handlers that the rest of the process shares.

#include "base/library.h"
#include "format/image/codec.h"

#ifdef LNR_LIBRARY_FILE

#include <tiffio.h>

#include "base/memory.h"

// clang-format off
#define FUNCTIONS(F)                                                                               \
    F(TIFFOpenOptionsAlloc) F(TIFFOpenOptionsFree) F(TIFFOpenOptionsSetErrorHandlerExtR)           \
    F(TIFFOpenOptionsSetWarningHandlerExtR) F(TIFFOpenOptionsSetMaxSingleMemAlloc)                 \
    F(TIFFClientOpenExt) F(TIFFClose) F(TIFFGetField) F(TIFFSetField) F(TIFFReadRGBAImageOriented)
// clang-format on

LNR_LIBRARY("libtiff", FUNCTIONS);

static int ignore(TIFF *tiff, void *data, const char *module, const char *format, va_list values) {
    (void)tiff, (void)data, (void)module, (void)format, (void)values;
    return 1;
}

static tmsize_t read_bytes(thandle_t decoding, void *to, tmsize_t size) {
    return (tmsize_t)lnr_decoding_read(decoding, to, (size_t)size);
}

static tmsize_t write_nothing(thandle_t decoding, void *from, tmsize_t size) {
    (void)decoding, (void)from, (void)size;
    return 0;
}

static toff_t size_of(thandle_t decoding) {
    return ((const lnr_decoding *)decoding)->bytes.size;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    lnr_decoding *decoding = handle;
    toff_t origin = whence == SEEK_CUR   ? decoding->position
                    : whence == SEEK_END ? size_of(handle)
                                         : 0;
    return decoding->position = origin + offset;
}

static int close_nothing(thandle_t decoding) {
    (void)decoding;
    return 0;
}

// The library multiplies colours by their alpha, unless it takes that to have been done.
static void leave_colours_alone(TIFF *tiff) {
    uint16_t count, *kinds;
    if (api.TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) && count == 1) {
        api.TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){EXTRASAMPLE_ASSOCALPHA});
    }
}

static bool read_image(lnr_decoding *decoding, TIFF *tiff) {
    uint32_t height = 0, width = 0;
    api.TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
    api.TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
    if (!lnr_decoding_allocate(decoding, height, width)) {
        return false;
    }
    leave_colours_alone(tiff);
    size_t count = (size_t)height * width;
    uint32_t *pixels = lnr_allocate_zeroed(count, sizeof *pixels);
    bool is_complete =
        lnr_decoding_check(decoding, pixels ? NULL : lnr_out_of_memory()) &&
        api.TIFFReadRGBAImageOriented(tiff, width, height, pixels, ORIENTATION_TOPLEFT, true);
    for (size_t i = 0; is_complete && i < count; i++) {
        uint8_t rgb[] = {TIFFGetR(pixels[i]), TIFFGetG(pixels[i]), TIFFGetB(pixels[i])};
        memcpy(decoding->image->rgb + 3 * i, rgb, sizeof rgb);
    }
    lnr_free(pixels);
    return is_complete;
}

bool lnr_decode_tiff(lnr_decoding *decoding) {
    if (!lnr_decoding_check(decoding, lnr_library_open(&library))) {
        return false;
    }
    TIFFOpenOptions *options = api.TIFFOpenOptionsAlloc();
    if (!options) {
        return lnr_decoding_check(decoding, lnr_out_of_memory());
    }
    api.TIFFOpenOptionsSetErrorHandlerExtR(options, ignore, NULL);
    api.TIFFOpenOptionsSetWarningHandlerExtR(options, ignore, NULL);
    api.TIFFOpenOptionsSetMaxSingleMemAlloc(options, INT32_MAX);
    TIFF *tiff = api.TIFFClientOpenExt("image", "rm", decoding, read_bytes, write_nothing, seek,
                                       close_nothing, size_of, NULL, NULL, options);
    api.TIFFOpenOptionsFree(options);
    if (!tiff) {
        return false;
    }
    bool is_complete = read_image(decoding, tiff);
    api.TIFFClose(tiff);
    return is_complete;
}

#else

bool lnr_decode_tiff(lnr_decoding *decoding) {
    return lnr_decoding_check(decoding, lnr_library_left_out("libtiff"));
}

#endif
