// A convolution's input as the rows of a matrix: one for each output pixel, whose depth is the
// window's taps, read from the image in place. An image that needs padding, or has other strides,
// is copied first.

#ifndef LNR_BACKENDS_CPU_PATCHES_H
#define LNR_BACKENDS_CPU_PATCHES_H

#include "backends/cpu/image.h"
#include "backends/cpu/product.h"

typedef struct lnr_patches {
    lnr_image_window window;
    lnr_view padded;   // As [batch, planes, rows, columns, channels].
    int64_t staged_at; // In the scratch, or -1 if the image is read in place.
} lnr_patches;

// A copy is followed by a float's room that may be read, and `must_copy` asks for one.
LNR_MUST_USE lnr_status *lnr_patches_plan(lnr_call *call, bool must_copy, lnr_patches *patches);

// The elements of a row that lie back to back: a group's channels, of one tap or of a line of them.
int64_t lnr_patches_run(const lnr_node *node, const lnr_view *weights);

// Sets the rows, the run and the taps of the product for one group.
void lnr_patches_describe(const lnr_call *call, const lnr_patches *patches, lnr_product *product);

// Gives the image to read. Every byte of its padding is `filler`.
void *lnr_patches_stage(const lnr_call *call, const lnr_patches *patches, uint8_t filler);

#endif
