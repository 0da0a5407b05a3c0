// ImageDecoder, which learns its result's height and width from the bytes that it is given.

#include "ops/families.h"
#include "ops/infer.h"

static lnr_status *infer_image_decoder(lnr_infer *infer) {
    lnr_type *image = &infer->outputs[0];
    LNR_TRY(lnr_infer_unknown_sizes(infer, image, 3));
    bool is_grey = strcmp(lnr_node_string(infer->node, "pixel_format"), "Grayscale") == 0;
    image->shape[2] = lnr_dim_of(is_grey ? 1 : 3);
    return NULL;
}

const lnr_op lnr_decode_ops[] = {
    {
        "ImageDecoder",
        .since = 20,
        .flags = LNR_SIZED_BY_DATA | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"encoded_stream", LNR_T}),
        .outputs = LNR_FORMALS({"image", LNR_T}),
        .types = {LNR_ONLY(LNR_UINT8)},
        .parameters = LNR_PARAMETERS(LNR_CHOICE("pixel_format", "RGB", "BGR", "Grayscale")),
        .infer = infer_image_decoder,
    },
    {0},
};
