// Reads JPEG 2000, in a JP2 file or as a bare stream, through OpenJPEG.

#include "base/library.h"
#include "format/image/codec.h"

#ifdef LNR_LIBRARY_FILE

#include <math.h>
#include <openjpeg.h>

// clang-format off
#define FUNCTIONS(F)                                                                               \
    F(opj_stream_create) F(opj_stream_destroy) F(opj_stream_set_user_data)                         \
    F(opj_stream_set_user_data_length) F(opj_stream_set_read_function)                             \
    F(opj_stream_set_skip_function) F(opj_stream_set_seek_function) F(opj_create_decompress)       \
    F(opj_destroy_codec) F(opj_set_default_decoder_parameters) F(opj_setup_decoder)                \
    F(opj_read_header) F(opj_decode) F(opj_image_destroy)
// clang-format on

LNR_LIBRARY("OpenJPEG", FUNCTIONS);

static OPJ_SIZE_T read_bytes(void *to, OPJ_SIZE_T size, void *decoding) {
    size = lnr_decoding_read(decoding, to, size);
    return size ? size : (OPJ_SIZE_T)-1;
}

static OPJ_OFF_T skip(OPJ_OFF_T size, void *decoding) {
    ((lnr_decoding *)decoding)->position += (size_t)size;
    return size;
}

static OPJ_BOOL seek(OPJ_OFF_T position, void *decoding) {
    ((lnr_decoding *)decoding)->position = (size_t)position;
    return OPJ_TRUE;
}

// A component may have fewer samples than the image has pixels, any precision, and a sign.
static uint8_t sample_at(const opj_image_comp_t *component, int64_t row, int64_t column) {
    row = lnr_min(row / component->dy, component->h - 1);
    column = lnr_min(column / component->dx, component->w - 1);
    int64_t range = (int64_t)1 << component->prec;
    int64_t sample = component->data[row * component->w + column];
    return lnr_sample_to_byte(sample + (component->sgnd ? range / 2 : 0), range - 1);
}

static void convert_from_ycc(uint8_t *pixel) {
    double luma = pixel[0], blue = pixel[1] - 128, red = pixel[2] - 128;
    double rgb[] = {luma + 1.402 * red, luma - 0.344136 * blue - 0.714136 * red,
                    luma + 1.772 * blue};
    for (int i = 0; i < 3; i++) {
        pixel[i] = (uint8_t)lnr_clamp(lround(rgb[i]), 0, 255);
    }
}

static bool convert(const opj_image_t *source, const lnr_image *image) {
    bool has_colour = source->numcomps >= 3;
    bool has_inks = source->color_space == OPJ_CLRSPC_CMYK && source->numcomps >= 4;
    for (OPJ_UINT32 i = 0; i < source->numcomps; i++) {
        const opj_image_comp_t *each = &source->comps[i];
        if (!each->data || !each->w || !each->h || !each->dx || !each->dy || each->prec - 1 > 31) {
            return false;
        }
    }
    for (int64_t i = 0; i < image->height * image->width; i++) {
        int64_t row = i / image->width, column = i % image->width;
        uint8_t *pixel = image->rgb + 3 * i;
        int white = has_inks ? 255 - sample_at(&source->comps[3], row, column) : 0;
        for (int channel = 0; channel < 3; channel++) {
            uint8_t sample = sample_at(&source->comps[has_colour ? channel : 0], row, column);
            pixel[channel] = has_inks ? ((255 - sample) * white + 127) / 255 : sample;
        }
        if (has_colour && source->color_space == OPJ_CLRSPC_SYCC) {
            convert_from_ycc(pixel);
        }
    }
    return true;
}

static bool read_image(lnr_decoding *decoding, opj_stream_t *stream, opj_codec_t *codec) {
    api.opj_stream_set_user_data(stream, decoding, NULL);
    api.opj_stream_set_user_data_length(stream, decoding->bytes.size);
    api.opj_stream_set_read_function(stream, read_bytes);
    api.opj_stream_set_skip_function(stream, skip);
    api.opj_stream_set_seek_function(stream, seek);
    opj_dparameters_t parameters;
    api.opj_set_default_decoder_parameters(&parameters);
    opj_image_t *source = NULL;
    bool is_complete = api.opj_setup_decoder(codec, &parameters) &&
                       api.opj_read_header(stream, codec, &source) &&
                       lnr_decoding_allocate(decoding, (int64_t)source->y1 - source->y0,
                                             (int64_t)source->x1 - source->x0) &&
                       api.opj_decode(codec, stream, source) && source->numcomps > 0 &&
                       convert(source, decoding->image);
    api.opj_image_destroy(source);
    return is_complete;
}

bool lnr_decode_jpeg2000(lnr_decoding *decoding) {
    if (!lnr_decoding_check(decoding, lnr_library_open(&library))) {
        return false;
    }
    bool is_bare = decoding->bytes.data[0] == 0xff;
    opj_stream_t *stream = api.opj_stream_create(1 << 16, OPJ_TRUE);
    opj_codec_t *codec = api.opj_create_decompress(is_bare ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
    bool is_complete = lnr_decoding_check(decoding, stream && codec ? NULL : lnr_out_of_memory()) &&
                       read_image(decoding, stream, codec);
    api.opj_destroy_codec(codec);
    api.opj_stream_destroy(stream);
    return is_complete;
}

#else

bool lnr_decode_jpeg2000(lnr_decoding *decoding) {
    return lnr_decoding_check(decoding, lnr_library_left_out("OpenJPEG"));
}

#endif
