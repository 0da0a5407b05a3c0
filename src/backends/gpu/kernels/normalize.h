// The arguments of the kernels in normalize.cl and channel_norms.cl.

#ifndef LNR_BACKENDS_GPU_KERNELS_NORMALIZE_H
#define LNR_BACKENDS_GPU_KERNELS_NORMALIZE_H

#include "activation.h"
#include "divisor.h"
#include "teams.h"

enum { NORM_STANDARD, NORM_RMS, NORM_L1, NORM_L2, NORM_SOFTMAX, NORM_LOG_SOFTMAX };

// A line is read three times. Where it has several parts, each reading is a launch.
enum { READ_ALL, READ_CENTER, READ_SUMS, READ_TO_WRITE };

// Between those launches, for each part of each line.
#define NORM_PART_BYTES 16

// Axes along which a parameter varies alternate with those along which it does not.
#define SPREAD_TERMS 5

// How a parameter is broadcast. The element at `offset` in the input takes the parameter's at the
// sum of offset / span % size * stride.
typedef struct spread {
    int count;
    struct spread_term {
        divisor span, size;
        int stride;
    } terms[SPREAD_TERMS];
    int is_other; // As for `load_either`.
} spread;

// The input is [outer, steps, inner, run], and a line is [steps, run].
typedef struct normalize_sizes {
    team_sizes teams;
    divisor inner, run;
    int kind, reading;
    float epsilon;
    spread scale, bias;
    int writes_other;
    activation_settings activation;
} normalize_sizes;

#define CHANNEL_GROUP 256

// The input is [batch, channels, positions].
typedef struct channel_sizes {
    int count, channels, positions;

    float epsilon; // For BatchNormalization.
    int has_other_parameters, has_other_statistics;

    int behind, ahead; // For LRN, whose `alpha` is here divided by its size.
    float alpha, beta, bias;
} channel_sizes;

#endif
