// Shows our descriptions of convolutions to the real cuDNN. It needs no GPU to check each tensor
// and operation, though it does to check the whole graph.

#include "backends/gpu/cuda/cudnn_graph.h"
#include "check.h"

static const lnr_cudnn *api;

// Whether the library takes all up to the graph's handle, which here is NULL.
static bool is_accepted(lnr_cudnn_conv conv, int descriptors) {
    lnr_cudnn_set set = {api};
    lnr_cudnn_describe_conv(&set, NULL, &conv);
    bool has_reached_graph = set.count == descriptors;
    bool lacks_handle = strstr(api->status_name(set.result), "NULL_POINTER");
    lnr_cudnn_truncate(&set, 0);
    return has_reached_graph && lacks_handle;
}

static void check_every_form(lnr_cudnn_conv conv) {
    for (int i = 0; i < 2; i++) {
        conv.dtype = i ? LNR_FLOAT16 : LNR_FLOAT32;
        conv.residual_scale = (float)i;
        conv.is_fused = conv.has_relu = false;
        CHECK(is_accepted(conv, 6));
        conv.is_fused = true;
        CHECK(is_accepted(conv, 14));
        conv.has_relu = true;
        CHECK(is_accepted(conv, 17));
    }
    conv.y[2]++;
    CHECK(!is_accepted(conv, 17));
}

static void takes_images_in_groups(void) {
    check_every_form((lnr_cudnn_conv){
        .axes = 2, {2, 8, 9, 7}, {6, 4, 3, 3}, {2, 6, 5, 5}, {2, 1}, {1, 2}, {1, 1}});
}

static void takes_volumes(void) {
    check_every_form((lnr_cudnn_conv){
        .axes = 3, {1, 3, 4, 5, 6}, {2, 3, 1, 2, 3}, {1, 2, 4, 4, 4}, {1, 1, 1}, {1, 1, 1}});
}

int main(void) {
    lnr_cuda_driver driver = {.release = 13000};
    api = LANNER_IS_CROSS ? NULL : lnr_cudnn_open(&(lnr_cuda_device){.driver = &driver});
    if (!api) {
        return check_skip("cuDNN 9 and cuBLASLt are not installed");
    }
    RUN(takes_images_in_groups);
    RUN(takes_volumes);
    return check_finish();
}
