// GGUF's layouts for blocks of quantised weights. Each is a function that gives element `i` of a
// block, and its comment lists the block's fields in order, with their bytes.

#include <math.h>

#include "ir/minifloat.h"
#include "ops/packed.h"

static float half_at(const uint8_t *bytes) {
    return (float)lnr_minifloat_decode(LNR_FLOAT16, bytes[0] | (unsigned)bytes[1] << 8);
}

// Code `i` of a field that is cut into runs of `run` bytes. The lowest bits of all the bytes in a
// run come first, then their next bits, and so on.
static int code(const uint8_t *field, int bits, int run, int i) {
    int in_run = run * 8 / bits;
    return field[i / in_run * run + i % run] >> (i % in_run / run * bits) & ((1 << bits) - 1);
}

static int five_bits(const uint8_t *high, const uint8_t *low, int i) {
    return code(high, 1, 1, i) << 4 | code(low, 4, 16, i);
}

// Blocks with one scale ---------------------------------------------------------------------------

// Scale 2, signs 16.
static float q1_0(const uint8_t *block, int i) {
    return code(block + 2, 1, 1, i) ? half_at(block) : -half_at(block);
}

// Scale 2, codes 16.
static float q2_0(const uint8_t *block, int i) {
    return half_at(block) * (float)(code(block + 2, 2, 1, i) - 1);
}

// Scale 2, codes 16.
static float q4_0(const uint8_t *block, int i) {
    return half_at(block) * (float)(code(block + 2, 4, 16, i) - 8);
}

// Scale 2, offset 2, codes 16.
static float q4_1(const uint8_t *block, int i) {
    return half_at(block) * (float)code(block + 4, 4, 16, i) + half_at(block + 2);
}

// Scale 2, high bits 4, low bits 16.
static float q5_0(const uint8_t *block, int i) {
    return half_at(block) * (float)(five_bits(block + 2, block + 6, i) - 16);
}

// Scale 2, offset 2, high bits 4, low bits 16.
static float q5_1(const uint8_t *block, int i) {
    return half_at(block) * (float)five_bits(block + 4, block + 8, i) + half_at(block + 2);
}

// Scale 2, codes 32.
static float q8_0(const uint8_t *block, int i) {
    return half_at(block) * (float)(int8_t)block[2 + i];
}

// Scale 2, sum 2, codes 32.
static float q8_1(const uint8_t *block, int i) {
    return half_at(block) * (float)(int8_t)block[4 + i];
}

// Scale 4, codes 256, sums 32.
static float q8_k(const uint8_t *block, int i) {
    float scale;
    memcpy(&scale, block, sizeof scale);
    return scale * (float)(int8_t)block[4 + i];
}

// Runs of 32, 16 and 4 bytes, then scale 2. A byte is a fraction, whose digits in base 3 are codes.
static float tq1_0(const uint8_t *block, int i) {
    static const int powers[] = {1, 3, 9, 27, 81};
    int start = i < 160 ? 0 : i < 240 ? 32 : 48, run = i < 160 ? 32 : i < 240 ? 16 : 4;
    int place = i - 5 * start;
    uint8_t fraction = (uint8_t)(block[start + place % run] * powers[place / run]);
    return half_at(block + 52) * (float)((fraction * 3 >> 8) - 1);
}

// Codes 64, scale 2.
static float tq2_0(const uint8_t *block, int i) {
    return half_at(block + 64) * (float)(code(block, 2, 32, i) - 1);
}

// Blocks whose parts have small scales of their own -----------------------------------------------

// Scales and depths of parts 16, codes 64, scale 2, depth 2.
static float q2_k(const uint8_t *block, int i) {
    int part = block[i / 16];
    return half_at(block + 80) * (float)(part & 15) * (float)code(block + 16, 2, 32, i) -
           half_at(block + 82) * (float)(part >> 4);
}

// High bits 32, low bits 64, low bits of the parts' scales 8, their high bits 4, scale 2.
static float q3_k(const uint8_t *block, int i) {
    int part = code(block + 104, 2, 4, i / 16) << 4 | code(block + 96, 4, 8, i / 16);
    int steps = code(block, 1, 32, i) << 2 | code(block + 32, 2, 32, i);
    return half_at(block + 108) * (float)(part - 32) * (float)(steps - 4);
}

// Of a part's two 6-bit numbers, `which` is 0 for its scale and 1 for its depth. Those of the last
// four parts keep their top bits above those of the first four.
static float six_bits(const uint8_t *field, int part, int which) {
    int shared = field[4 * which + part % 4];
    return (float)(part < 4 ? shared & 63 : shared >> 6 << 4 | (field[4 + part] >> 4 * which & 15));
}

// Scale 2, depth 2, scales and depths of parts 12.
static float lowered(const uint8_t *block, int i, int steps) {
    return half_at(block) * six_bits(block + 4, i / 32, 0) * (float)steps -
           half_at(block + 2) * six_bits(block + 4, i / 32, 1);
}

// As `lowered`, then codes 128.
static float q4_k(const uint8_t *block, int i) {
    return lowered(block, i, code(block + 16, 4, 32, i));
}

// As `lowered`, then high bits 32, low bits 128.
static float q5_k(const uint8_t *block, int i) {
    return lowered(block, i, code(block + 16, 1, 32, i) << 4 | code(block + 48, 4, 32, i));
}

// Low bits 128, high bits 64, scales of parts 16, scale 2.
static float q6_k(const uint8_t *block, int i) {
    int steps = code(block + 128, 2, 32, i) << 4 | code(block, 4, 64, i);
    return half_at(block + 208) * (float)(int8_t)block[192 + i / 16] * (float)(steps - 32);
}

// Blocks whose codes are not evenly spaced --------------------------------------------------------

static const float levels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                               1,    13,   25,  38,  53,  69,  89,  113};

// Scale 2, codes 16.
static float iq4_nl(const uint8_t *block, int i) {
    return half_at(block) * levels[code(block + 2, 4, 16, i)];
}

// Scale 2, high bits of the parts' scales 2, their low bits 4, codes 128.
static float iq4_xs(const uint8_t *block, int i) {
    int part = code(block + 2, 2, 1, i / 32) << 4 | code(block + 4, 4, 1, i / 32);
    return half_at(block) * (float)(part - 32) * levels[code(block + 8, 4, 16, i)];
}

// Here both zeros are positive.
static double float4_of(int bits) {
    return lnr_minifloat_decode(LNR_FLOAT4_E2M1, (unsigned)bits) + 0.0;
}

// Exponent 1, codes 16. Unlike in float8_e8m0fnu, no exponent is NaN.
static float mxfp4(const uint8_t *block, int i) {
    return (float)ldexp(float4_of(code(block + 1, 4, 16, i)), block[0] - 127);
}

// Scales of parts 4, codes 32. A scale is a float8_e4m3fn without a sign, whose NaN means zero;
// with the spare bit set, that code is the next number.
static float nvfp4(const uint8_t *block, int i) {
    unsigned bits = block[i / 16];
    double scale = bits == 0x7f   ? 0
                   : bits == 0xff ? 480
                                  : lnr_minifloat_decode(LNR_FLOAT8_E4M3FN, bits & 0x7f);
    return (float)(scale * float4_of(code(block + 4, 4, 8, i)));
}

static const lnr_block_format formats[] = {
    {"gguf:q1_0", 128, 18, q1_0},    {"gguf:q2_0", 64, 18, q2_0},
    {"gguf:q4_0", 32, 18, q4_0},     {"gguf:q4_1", 32, 20, q4_1},
    {"gguf:q5_0", 32, 22, q5_0},     {"gguf:q5_1", 32, 24, q5_1},
    {"gguf:q8_0", 32, 34, q8_0},     {"gguf:q8_1", 32, 36, q8_1},
    {"gguf:q8_k", 256, 292, q8_k},   {"gguf:tq1_0", 256, 54, tq1_0},
    {"gguf:tq2_0", 256, 66, tq2_0},  {"gguf:q2_k", 256, 84, q2_k},
    {"gguf:q3_k", 256, 110, q3_k},   {"gguf:q4_k", 256, 144, q4_k},
    {"gguf:q5_k", 256, 176, q5_k},   {"gguf:q6_k", 256, 210, q6_k},
    {"gguf:iq4_nl", 32, 18, iq4_nl}, {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:mxfp4", 32, 17, mxfp4},   {"gguf:nvfp4", 64, 36, nvfp4},
    {"gguf:iq1_s", 256, 50},         {"gguf:iq1_m", 256, 56},
    {"gguf:iq2_xxs", 256, 66},       {"gguf:iq2_xs", 256, 74},
    {"gguf:iq2_s", 256, 82},         {"gguf:iq3_xxs", 256, 98},
    {"gguf:iq3_s", 256, 110},
};

const lnr_block_format *lnr_block_format_find(const char *name) {
    for (size_t i = 0; i < LNR_COUNT(formats); i++) {
        if (strcmp(formats[i].name, name) == 0) {
            return &formats[i];
        }
    }
    return NULL;
}
