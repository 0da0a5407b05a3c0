// Reference kernels that put values back where the taps of a sliding window were.

#include <inttypes.h>

#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "backends/reference/taps.h"
#include "base/memory.h"
#include "ops/patches.h"

// Col2Im ------------------------------------------------------------------------------------------

// Adds up one part of the elements of one channel of one image.
static void fold_plane(const lnr_call *call, const lnr_window *window, int64_t plane, int part,
                       lnr_number *sums) {
    lnr_view columns = *call->inputs[0], image = *call->outputs[0];
    lnr_parts parts = lnr_parts_of(image.dtype);
    columns.dtype = image.dtype = parts.dtype;
    int64_t blocks = columns.shape[2], first_row = plane * (columns.shape[1] / image.shape[1]);
    int64_t pixels = lnr_view_span(&image, 2, image.rank);
    for (int64_t i = 0; i < pixels; i++) {
        sums[i] = lnr_number_of(lnr_number_kind_of(parts.dtype), 0);
    }
    for (int64_t block = 0; block < blocks; block++) {
        lnr_taps taps;
        for (lnr_taps_begin(&taps, window, block); taps.left > 0; lnr_taps_next(&taps)) {
            int64_t from = ((first_row + taps.tap) * blocks + block) * parts.count + part;
            sums[taps.position] =
                lnr_number_add(sums[taps.position], lnr_number_load(&columns, from));
        }
    }
    for (int64_t i = 0; i < pixels; i++) {
        lnr_number_store(&image, (plane * pixels + i) * parts.count + part, sums[i]);
    }
}

static lnr_status *run_col2im(const lnr_call *call) {
    const lnr_view *image = call->outputs[0];
    lnr_window window = lnr_col2im_window(call->node, call->inputs[2], image);
    lnr_number *sums =
        lnr_allocate_zeroed((size_t)lnr_view_span(image, 2, image->rank), sizeof *sums);
    if (!sums) {
        return lnr_out_of_memory();
    }
    for (int64_t plane = 0; plane < lnr_view_span(image, 0, 2); plane++) {
        for (int part = 0; part < lnr_parts_of(image->dtype).count; part++) {
            fold_plane(call, &window, plane, part, sums);
        }
    }
    lnr_free(sums);
    return NULL;
}

// MaxUnpool ---------------------------------------------------------------------------------------

static lnr_status *run_max_unpool(const lnr_call *call) {
    const lnr_view *x = call->inputs[0], *y = call->outputs[0];
    const int64_t *indices = call->inputs[1]->data;
    int64_t size = (int64_t)lnr_dtype_size(y->dtype), limit = lnr_view_count(y);
    memset(y->data, 0, (size_t)lnr_view_bytes(y));
    for (int64_t i = 0, count = lnr_view_count(x); i < count; i++) {
        if (indices[i] < 0 || indices[i] >= limit) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "index %" PRId64 " (element %" PRId64 " of I) is out of range for an "
                            "output of %" PRId64 " elements",
                            indices[i], i, limit);
        }
        memcpy((char *)y->data + indices[i] * size, (const char *)x->data + i * size, (size_t)size);
    }
    return NULL;
}

const lnr_kernel lnr_reference_patches_kernels[] = {
    {"Col2Im", LNR_ANY_DTYPE, run_col2im},
    {"MaxUnpool", LNR_FLOATS, run_max_unpool},
    {0},
};
