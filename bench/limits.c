// The two loops with which limits.py measures a machine. It compiles them for the widest vectors
// that there are, and they share no code with the library.

#include <stdint.h>

#if defined(__AVX512F__)
enum { LANES = 16, CHAINS = 24 };
#elif defined(__AVX__)
enum { LANES = 8, CHAINS = 12 };
#elif defined(__aarch64__)
enum { LANES = 4, CHAINS = 24 };
#else
enum { LANES = 4, CHAINS = 12 };
#endif

enum { STREAMS = 4 }; // One alone does not keep enough reads in flight.

typedef float vector __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

// Keeps the compiler from dropping the work that made `value`.
static void keep(vector value) {
    volatile vector kept = value;
    (void)kept;
}

// Runs chains of multiply-adds that stay in registers, and returns the number of operations.
double multiply(int64_t rounds, float factor, float addend) {
    vector sums[CHAINS];
#pragma GCC unroll 24
    for (int chain = 0; chain < CHAINS; chain++) {
        sums[chain] = (vector){0} + (float)chain;
    }
    for (int64_t round = 0; round < rounds; round++) {
#pragma GCC unroll 24
        for (int chain = 0; chain < CHAINS; chain++) {
            sums[chain] = sums[chain] * factor + addend;
        }
    }
#pragma GCC unroll 24
    for (int chain = 0; chain < CHAINS; chain++) {
        keep(sums[chain]);
    }
    return 2.0 * LANES * CHAINS * (double)rounds;
}

// Reads the data once, and returns the number of bytes that it read.
double stream(const vector *data, int64_t bytes) {
    int64_t length = bytes / (int64_t)sizeof(vector) / STREAMS;
    vector sums[STREAMS] = {0};
    for (int64_t at = 0; at < length; at++) {
#pragma GCC unroll 4
        for (int each = 0; each < STREAMS; each++) {
            sums[each] += data[each * length + at];
        }
    }
    keep(sums[0] + sums[1] + sums[2] + sums[3]);
    return (double)sizeof(vector) * STREAMS * (double)length;
}
