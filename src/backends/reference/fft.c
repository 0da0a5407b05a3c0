// Stockham's mixed-radix transform, which sorts itself by going to and fro between two buffers. A
// length with a large prime factor becomes a convolution of a better length, by Bluestein's method.

#include "backends/reference/fft.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum {
    LARGEST_RADIX = 61,  // About where a butterfly costs as much as the convolution.
    CACHED_SAMPLES = 512 // Of all lanes, so that both buffers stay in level 1.
};

// For loops over a butterfly's points, so that those of the common radices stay in registers.
#define UNROLLED _Pragma("GCC unroll 5")

static lnr_complex add(lnr_complex a, lnr_complex b) {
    return (lnr_complex){a.real + b.real, a.imaginary + b.imaginary};
}

static lnr_complex subtract(lnr_complex a, lnr_complex b) {
    return (lnr_complex){a.real - b.real, a.imaginary - b.imaginary};
}

static lnr_complex multiply(lnr_complex a, lnr_complex b) {
    return (lnr_complex){a.real * b.real - a.imaginary * b.imaginary,
                         a.imaginary * b.real + a.real * b.imaginary};
}

static lnr_complex scale(lnr_complex a, double factor) {
    return (lnr_complex){a.real * factor, a.imaginary * factor};
}

static lnr_complex conjugate(lnr_complex a) {
    return (lnr_complex){a.real, -a.imaginary};
}

static lnr_complex times_minus_i(lnr_complex a) {
    return (lnr_complex){a.imaginary, -a.real};
}

// exp(-2 pi i k / n), for k below n. Whole quarter turns are exact.
static lnr_complex root(int64_t k, int64_t n) {
    double angle = M_PI_2 * (double)(4 * k % n) / (double)n;
    lnr_complex result = {cos(angle), -sin(angle)};
    for (int64_t quarters = 4 * k / n; quarters > 0; quarters--) {
        result = times_minus_i(result);
    }
    return result;
}

// Butterflies: transforms of `radix` points, in place ---------------------------------------------

LNR_INLINE void butterfly_of_two(lnr_complex *a, lnr_complex *b) {
    lnr_complex sum = add(*a, *b);
    *b = subtract(*a, *b);
    *a = sum;
}

LNR_INLINE void butterfly_of_four(lnr_complex *x) {
    butterfly_of_two(&x[0], &x[2]);
    butterfly_of_two(&x[1], &x[3]);
    lnr_complex even_sum = x[0], odd_sum = x[1], even = x[2], odd = times_minus_i(x[3]);
    x[0] = add(even_sum, odd_sum);
    x[1] = add(even, odd);
    x[2] = subtract(even_sum, odd_sum);
    x[3] = subtract(even, odd);
}

// Points j and radix - j meet conjugate roots: their sum needs only cosines, their difference
// sines.
LNR_INLINE void odd_butterfly(lnr_complex *x, int radix, const lnr_complex *roots) {
    lnr_complex first = x[0], sums[LARGEST_RADIX / 2 + 1], differences[LARGEST_RADIX / 2 + 1];
    UNROLLED
    for (int j = 1; j <= radix / 2; j++) {
        sums[j] = add(x[j], x[radix - j]);
        differences[j] = subtract(x[j], x[radix - j]);
        x[0] = add(x[0], sums[j]);
    }
    UNROLLED
    for (int k = 1; k <= radix / 2; k++) {
        lnr_complex even = first, odd = {0};
        UNROLLED
        for (int j = 1, turn = k; j <= radix / 2; j++, turn += turn + k < radix ? k : k - radix) {
            even = add(even, scale(sums[j], roots[turn].real));
            odd = add(odd, scale(differences[j], roots[turn].imaginary));
        }
        x[k] = subtract(even, times_minus_i(odd));
        x[radix - k] = add(even, times_minus_i(odd));
    }
}

// Passes ------------------------------------------------------------------------------------------

// Splits each of the `done` interleaved transforms that are left into `radix` shorter ones.
LNR_INLINE void split(const lnr_fft *fft, int64_t done, int radix) {
    const int64_t width = done * fft->lanes, rest = fft->size / done / radix;
    const lnr_complex *restrict from = fft->samples;
    lnr_complex *restrict to = fft->spare;
    lnr_complex roots[LARGEST_RADIX], twiddles[LARGEST_RADIX], x[LARGEST_RADIX];
    for (int k = 0; k < radix; k++) {
        roots[k] = fft->roots[k * rest * done];
    }
    for (int64_t p = 0; p < rest; p++) {
        for (int k = 1; k < radix; k++) {
            twiddles[k] = fft->roots[k * p * done];
        }
        for (int64_t q = 0; q < width; q++) {
            UNROLLED
            for (int j = 0; j < radix; j++) {
                x[j] = from[(j * rest + p) * width + q];
            }
            if (radix == 4) {
                butterfly_of_four(x);
            } else if (radix == 2) {
                butterfly_of_two(&x[0], &x[1]);
            } else {
                odd_butterfly(x, radix, roots);
            }
            UNROLLED
            for (int k = 0; k < radix; k++) {
                to[(p * radix + k) * width + q] = k && p ? multiply(x[k], twiddles[k]) : x[k];
            }
        }
    }
}

// The radix to split a length above 1 by, or 0 if its factors are all too large.
static int radix_of(int64_t length) {
    if (length % 4 == 0) {
        return 4;
    }
    for (int radix = 2; radix <= LARGEST_RADIX; radix++) {
        if (length % radix == 0) {
            return radix;
        }
    }
    return 0;
}

static void transform(lnr_fft *fft) {
    for (int64_t done = 1; done < fft->size;) {
        int radix = radix_of(fft->size / done);
        // The common radices are compiled apart.
        switch (radix) {
        case 2:
            split(fft, done, 2);
            break;
        case 3:
            split(fft, done, 3);
            break;
        case 4:
            split(fft, done, 4);
            break;
        case 5:
            split(fft, done, 5);
            break;
        default:
            split(fft, done, radix);
        }
        lnr_complex *written = fft->spare;
        fft->spare = fft->samples;
        fft->samples = written;
        done *= radix;
    }
}

// Bluestein ---------------------------------------------------------------------------------------

static bool has_small_factors(int64_t length) {
    for (int radix; length > 1; length /= radix) {
        radix = radix_of(length);
        if (radix == 0) {
            return false;
        }
    }
    return true;
}

// The shortest of 3, 4 and 5 times a power of two in which the convolution does not wrap around.
static int64_t convolution_size(int64_t length) {
    for (int64_t power = 1;; power *= 2) {
        for (int64_t size = 3 * power; size <= 5 * power; size += power) {
            if (size >= 2 * length - 1) {
                return size;
            }
        }
    }
}

// Since 2jk = j² + k² - (k - j)², the transform is a convolution with the conjugate of the chirp
// exp(-pi i k² / n), between two products with it.
static void make_chirp(lnr_fft *fft) {
    lnr_fft single = *fft;
    single.lanes = 1;
    for (int64_t k = 0, square = 0; k < fft->length; k++) {
        fft->chirp[k] = root(square, 2 * fft->length);
        single.samples[k] = single.samples[(fft->size - k) % fft->size] =
            scale(conjugate(fft->chirp[k]), 1 / (double)fft->size);
        square = (square + 2 * k + 1) % (2 * fft->length);
    }
    transform(&single);
    memcpy(fft->filter, single.samples, (size_t)fft->size * sizeof *fft->filter);
}

// Multiplies each lane's first samples by the factors, and conjugates them before or after.
LNR_INLINE void modulate(const lnr_fft *fft, const lnr_complex *factors, int64_t count, bool before,
                         bool after) {
    lnr_complex *sample = fft->samples;
    for (int64_t i = 0; i < count; i++) {
        for (int64_t lane = 0; lane < fft->lanes; lane++, sample++) {
            lnr_complex product = multiply(before ? conjugate(*sample) : *sample, factors[i]);
            *sample = after ? conjugate(product) : product;
        }
    }
}

void lnr_fft_run(lnr_fft *fft) {
    if (!fft->chirp) {
        transform(fft);
        return;
    }
    modulate(fft, fft->chirp, fft->length, false, false);
    memset(fft->samples + fft->length * fft->lanes, 0,
           (size_t)((fft->size - fft->length) * fft->lanes) * sizeof *fft->samples);
    transform(fft);
    modulate(fft, fft->filter, fft->size, false, true);
    transform(fft);
    modulate(fft, fft->chirp, fft->length, true, false);
}

// All of the arrays lie in one block, which starts at the roots.
lnr_status *lnr_fft_create(lnr_fft *fft, int64_t length, int64_t count) {
    bool direct = has_small_factors(length);
    int64_t size = direct ? length : convolution_size(length);
    *fft = (lnr_fft){length, lnr_clamp(CACHED_SAMPLES / size, 1, count), .size = size};
    int64_t buffer = size * fft->lanes, total = size + 2 * buffer + (direct ? 0 : length + size);
    fft->roots = lnr_allocate_zeroed((size_t)total, sizeof *fft->roots);
    if (!fft->roots) {
        return lnr_out_of_memory();
    }
    fft->samples = fft->roots + size;
    fft->spare = fft->samples + buffer;
    for (int64_t k = 0; k < size; k++) {
        bool turned = size % 4 == 0 && k >= size / 4;
        fft->roots[k] = turned ? times_minus_i(fft->roots[k - size / 4]) : root(k, size);
    }
    if (!direct) {
        fft->chirp = fft->spare + buffer;
        fft->filter = fft->chirp + length;
        make_chirp(fft);
    }
    return NULL;
}

void lnr_fft_release(lnr_fft *fft) {
    lnr_free(fft->roots);
}
