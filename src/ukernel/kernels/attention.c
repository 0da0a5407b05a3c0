// The middle of attention: from a query's products with the keys to the weights of the values.

#include "ukernel/vector_math.h"

// A long sum goes in pieces, because the roundings of nearly equal terms all lean one way.
enum { PIECE = 256 };

// Gives the largest score. That may pass over a NaN, which spoils the total all the same.
LNR_INLINE float score(const lnr_scoring *scoring, bool capped, bool biased, float *x,
                       int64_t count) {
    const vf cap = vf_set(scoring->softcap), hidden = vf_set(-INFINITY);
    const vf scale = vf_set(capped ? scoring->scale / scoring->softcap : scoring->scale);
    const float *biases = scoring->bias;
    const bool hides = !scoring->only_adds;
    vf largest = vf_set(scoring->sink);
    EACH_VECTOR(i, part, count, {
        vf value = vf_mul(vf_load_part(x + i, part), scale);
        value = capped ? vf_mul(vf_tanh(value), cap) : value;
        if (biased) {
            vf bias = vf_load_part(biases + i, part);
            value = vf_add(value, bias);
            value = hides ? vf_select(vf_equal(bias, hidden), hidden, value) : value;
        }
        vf_store_part(x + i, value, part);
        largest = vf_max(largest, part == LANES ? value : vf_keep(value, part, -INFINITY));
    });
    return vf_fold(LNR_BINARY_MAX, largest);
}

static double exponentiate(float *x, int64_t count, float shift) {
    double total = 0;
    for (int64_t begin = 0; begin < count; begin += PIECE) {
        vf sum = vf_zero();
        EACH_VECTOR(i, part, lnr_min(PIECE, count - begin), {
            vf shifted = vf_sub(vf_load_part(x + begin + i, part), vf_set(shift));
            vf weight =
                vf_exp_negative(part == LANES ? shifted : vf_keep(shifted, part, -INFINITY));
            vf_store_part(x + begin + i, weight, part);
            sum = vf_add(sum, weight);
        });
        total += vf_sum(sum);
    }
    return total;
}

void UKERNEL(weigh_keys)(const lnr_scoring *scoring, float *x, int64_t count, float *total) {
    float largest = scoring->softcap > 0 ? score(scoring, true, scoring->bias != NULL, x, count)
                    : scoring->bias      ? score(scoring, false, true, x, count)
                                         : score(scoring, false, false, x, count);
    float shift = largest == -INFINITY ? 0 : largest;
    double sunk = scoring->sink == -INFINITY ? 0 : expf(scoring->sink - shift);
    *total = (float)(exponentiate(x, count, shift) + sunk);
}
