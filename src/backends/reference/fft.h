// The fast Fourier transform, of any length, in double.

#ifndef LNR_BACKENDS_REFERENCE_FFT_H
#define LNR_BACKENDS_REFERENCE_FFT_H

#include "base/status.h"

typedef struct lnr_complex {
    double real, imaginary;
} lnr_complex;

// The tables and the working memory for transforms of `lanes` signals at once. Sample i of a lane
// is at i * lanes + lane, which gives short signals long inner loops.
typedef struct lnr_fft {
    int64_t length, lanes;
    lnr_complex *samples; // What `lnr_fft_run` transforms. It moves.

    int64_t size; // Of the transforms that do the work: the length, unless that has a large factor.
    lnr_complex *roots, *spare;
    lnr_complex *chirp, *filter; // Only where the size is not the length.
} lnr_fft;

// Chooses the lanes for transforming `count` signals.
LNR_MUST_USE lnr_status *lnr_fft_create(lnr_fft *fft, int64_t length, int64_t count);
void lnr_fft_release(lnr_fft *fft);

// The forward transform, in place. The inverse is the conjugate of the conjugate's, over the
// length.
void lnr_fft_run(lnr_fft *fft);

#endif
