// Packs the right-hand side of a matrix product into panels: strips of columns whose rows lie one
// after another, so that a micro-kernel reads each as a single stream.

#ifndef LNR_BACKENDS_CPU_PACK_H
#define LNR_BACKENDS_CPU_PACK_H

#include "backends/cpu/work.h"

// Matrices of taps * depth rows. Row tap * depth + k of a column lies at k * depth_stride + tap
// from the column's start, which is how ONNX lays out a convolution's weights; otherwise `taps`
// is 1.
typedef struct lnr_matrices {
    lnr_view starts; // Of each matrix. They may lie at any address, and be 16-bit floats.
    int64_t depth, columns, taps;
    int64_t depth_stride, column_stride;
} lnr_matrices;

// The layout of packed matrices, in floats. The last panel of each is filled up with zeros.
typedef struct lnr_panels {
    int64_t width, count;
    int64_t panel_size, matrix_size;
    int64_t size; // Of them all, or INT64_MAX if that overflows.
    lnr_packing packing;
} lnr_panels;

lnr_panels lnr_panels_of(const lnr_ukernels *ukernels, const lnr_matrices *source);

// Packs one panel of the matrix at `start`.
void lnr_pack_panel(const lnr_ukernels *ukernels, const lnr_matrices *source,
                    const lnr_loose_float *start, int64_t panel, float *packed);

void lnr_pack(const lnr_ukernels *ukernels, int threads, const lnr_matrices *source, float *packed);

// For `prepare`: packs input 1, which `source` describes, for the life of the model.
LNR_MUST_USE lnr_status *lnr_pack_weights(lnr_preparation *preparation, const lnr_matrices *source);

// For `run`: the weights as prepared, or else packed now from input 1 into the scratch at `offset`.
const float *lnr_packed_weights(const lnr_call *call, const lnr_matrices *source, int64_t offset);

#endif
