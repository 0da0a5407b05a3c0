// Packs weights of 8 bits into panels for the products of bytes. They are kept as signed codes,
// with what it takes to correct the sums for both zero points.

#ifndef LNR_BACKENDS_CPU_BYTE_PANELS_H
#define LNR_BACKENDS_CPU_BYTE_PANELS_H

#include "backends/cpu/pack.h"

typedef struct lnr_byte_matrices {
    lnr_matrices codes;
    int64_t run;           // So many rows at a time are filled up with zeros to a multiple of 4.
    const lnr_view *zeros; // One zero point, one for each column, or NULL.
    int64_t zeros_step;    // From one matrix's zero points to the next's.
    bool has_zeros;        // Some may differ from the middle code, so rows have to be summed.
    bool pairs_steps;      // Steps are to be mild in pairs, if few have to be spared for that.
} lnr_byte_matrices;

#define LNR_MOST_SPARES 128

// The layout, in bytes. A panel of ones comes first if there are zero points.
typedef struct lnr_byte_panels {
    int64_t width, count, depth;
    int64_t most_spares;
    int64_t ones_size, panel_size, matrix_size;
    int64_t size; // Of them all, or INT64_MAX if that overflows.
} lnr_byte_panels;

typedef struct lnr_byte_panel {
    int32_t *totals; // Of each column's codes, less its zero point.
    int32_t *zeros;
    int32_t *mild_steps, *spares; // As in `lnr_byte_strip`.
    int32_t *spare_rows;          // Where in the depth each spare step belongs.
    int8_t *codes;
} lnr_byte_panel;

lnr_byte_panels lnr_byte_panels_of(const lnr_ukernels *ukernels, const lnr_byte_matrices *source);

// Counts the panels through all the matrices.
lnr_byte_panel lnr_byte_panel_at(const lnr_byte_panels *panels, const void *packed, int64_t index);

void lnr_pack_bytes(const lnr_ukernels *ukernels, int threads, const lnr_byte_matrices *source,
                    void *packed);

// For `prepare`: packs input 1 for the life of the model.
LNR_MUST_USE lnr_status *lnr_pack_byte_weights(lnr_preparation *preparation,
                                               const lnr_byte_matrices *source);

#endif
