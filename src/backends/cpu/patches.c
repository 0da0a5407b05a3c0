// Pads a convolution's input, and finds the taps of each window in it.

#include "backends/cpu/patches.h"

#include "backends/cpu/move.h"

static int64_t padded_size(const lnr_window_axis *axis) {
    return axis->pad_begin + axis->input + axis->pad_end;
}

lnr_status *lnr_patches_plan(lnr_call *call, bool must_copy, lnr_patches *p) {
    const lnr_view *x = call->inputs[0];
    p->window = lnr_image_window_of(call);
    p->padded =
        (lnr_view){NULL,
                   x->dtype,
                   5,
                   {p->window.batch, padded_size(&p->window.deep), padded_size(&p->window.down),
                    padded_size(&p->window.across), p->window.channels}};
    if (!lnr_view_fits(&p->padded)) {
        return lnr_fail(LNR_OUT_OF_MEMORY, "the padded input, of shape %s, is too large",
                        lnr_view_phrase(&p->padded).text);
    }
    lnr_view_make_dense(&p->padded);
    bool in_place =
        !must_copy && lnr_view_count(&p->padded) == lnr_view_count(x) && lnr_view_is_dense(x);
    p->staged_at = in_place ? -1 : lnr_call_reserve_bytes(call, lnr_view_bytes(&p->padded) + 4);
    return NULL;
}

int64_t lnr_patches_run(const lnr_node *node, const lnr_view *weights) {
    lnr_ints dilations = lnr_node_ints(node, "dilations");
    bool joins = lnr_node_int(node, "group") == 1 &&
                 (dilations.count == 0 || dilations.items[dilations.count - 1] == 1);
    return weights->shape[1] * (joins ? weights->shape[weights->rank - 1] : 1);
}

// A stride matters only where there is a second step to take, and may be huge where there is none.
static int64_t stride_for(int64_t count, int64_t step, int64_t unit) {
    return count > 1 ? step * unit : 0;
}

void lnr_patches_describe(const lnr_call *call, const lnr_patches *p, lnr_product *product) {
    product->rows =
        (lnr_view){.rank = 4, .shape = {p->window.batch}, .strides = {p->padded.strides[0]}};
    const lnr_window_axis *axes[] = {&p->window.deep, &p->window.down, &p->window.across};
    for (int i = 0; i < 3; i++) {
        int64_t unit = p->padded.strides[1 + i];
        product->rows.shape[1 + i] = axes[i]->output;
        product->rows.strides[1 + i] = stride_for(axes[i]->output, axes[i]->stride, unit);
        product->taps[2 - i] = axes[i]->kernel;
        product->tap_strides[2 - i] = stride_for(axes[i]->kernel, axes[i]->dilation, unit);
    }
    product->run = lnr_patches_run(call->node, call->inputs[1]);
    product->taps[0] /= product->run / call->inputs[1]->shape[1];
}

// Fills the padding of one axis in a block of the padded image, and gives what lies within it.
static char *fill_ends(const lnr_window_axis *axis, int64_t unit, char *block, uint8_t filler) {
    memset(block, filler, (size_t)(axis->pad_begin * unit));
    memset(block + (axis->pad_begin + axis->input) * unit, filler, (size_t)(axis->pad_end * unit));
    return block + axis->pad_begin * unit;
}

static void fill_border(const lnr_patches *p, int64_t size, char *image, uint8_t filler) {
    const int64_t *strides = p->padded.strides;
    char *planes = fill_ends(&p->window.deep, strides[1] * size, image, filler);
    for (int64_t plane = 0; plane < p->window.deep.input; plane++) {
        char *rows = fill_ends(&p->window.down, strides[2] * size,
                               planes + plane * strides[1] * size, filler);
        for (int64_t row = 0; row < p->window.down.input; row++) {
            fill_ends(&p->window.across, strides[3] * size, rows + row * strides[2] * size, filler);
        }
    }
}

void *lnr_patches_stage(const lnr_call *call, const lnr_patches *p, uint8_t filler) {
    if (p->staged_at < 0) {
        return call->inputs[0]->data;
    }
    char *staged = lnr_call_scratch(call, p->staged_at);
    const int64_t *strides = p->padded.strides, size = (int64_t)lnr_dtype_size(p->padded.dtype);
    for (int64_t image = 0; image < p->window.batch; image++) {
        fill_border(p, size, staged + image * strides[0] * size, filler);
    }
    lnr_view inside = *call->inputs[0];
    inside.data = staged + size * (p->window.deep.pad_begin * strides[1] +
                                   p->window.down.pad_begin * strides[2] +
                                   p->window.across.pad_begin * strides[3]);
    for (int axis = 0; axis < inside.rank; axis++) {
        inside.strides[axis] = strides[axis ? axis + p->padded.rank - inside.rank : 0];
    }
    lnr_cpu_copy(call, &inside, call->inputs[0]);
    return staged;
}
