// The middle of attention: from a query's products with the keys to the weights of the values.

#include "ukernel/vector_math.h"

enum {
    // A long sum goes in pieces, because the roundings of nearly equal terms all lean one way.
    PIECE = 256,
    // Vectors in one turn of a loop. Each is a long chain, which leaves the CPU idle by itself.
    CHAINS = 4,
    TURN = CHAINS * LANES,
};

// Unlike vf_fold, it takes no care of NaN, which makes it much the quicker on short rows.
LNR_INLINE float largest_lane(vf value) {
    float lanes[LANES];
    vf_store(lanes, value);
    UNROLLED
    for (int i = LANES - 1; i > 0; i--) {
        lanes[i / 2] = lanes[i] > lanes[i / 2] ? lanes[i] : lanes[i / 2];
    }
    return lanes[0];
}

typedef struct scorer {
    bool capped, biased, hides;
    vf scale, cap, hides_below;
    const float *bias;
} scorer;

LNR_INLINE vf score_vector(const scorer *s, float *x, int64_t at, int64_t part) {
    vf value = vf_mul(vf_load_part(x + at, part), s->scale);
    value = s->capped ? vf_mul(vf_tanh(value), s->cap) : value;
    if (s->biased) {
        vf bias = vf_load_part(s->bias + at, part);
        value = vf_add(value, bias);
        value = s->hides ? vf_select(vf_less(bias, s->hides_below), bias, value) : value;
    }
    vf_store_part(x + at, value, part);
    return part == LANES ? value : vf_keep(value, part, -INFINITY);
}

LNR_INLINE float score(const lnr_scoring *scoring, bool capped, bool biased, bool hides, float *x,
                       int64_t count) {
    const scorer s = {capped,
                      biased,
                      hides,
                      vf_set(capped ? scoring->scale / scoring->softcap : scoring->scale),
                      vf_set(scoring->softcap),
                      vf_set(scoring->hides_below),
                      scoring->bias};
    vf largest = vf_set(-INFINITY);
    int64_t done = 0;
    for (; !capped && done + TURN <= count; done += TURN) {
        vf best = score_vector(&s, x, done, LANES);
        UNROLLED
        for (int64_t i = 1; i < CHAINS; i++) {
            best = vf_max(best, score_vector(&s, x, done + i * LANES, LANES));
        }
        largest = vf_max(largest, best);
    }
    EACH_VECTOR(i, part, count - done,
                { largest = vf_max(largest, score_vector(&s, x, done + i, part)); });
    return largest_lane(largest);
}

void UKERNEL(score_keys)(const lnr_scoring *scoring, float *x, int64_t count, float *largest) {
    bool biased = scoring->bias != NULL, hides = scoring->hides_below > -INFINITY;
    *largest = scoring->softcap > 0 ? score(scoring, true, biased, hides, x, count)
               : !biased            ? score(scoring, false, false, false, x, count)
               : hides              ? score(scoring, false, true, true, x, count)
                                    : score(scoring, false, true, false, x, count);
}

// Turns each x <= 0 into e^x, a step at a time for all of them. Weights are judged beside the
// largest, which is 1, so this is within 2e-7 and not within a few units in the last place. It is
// 2^(n - 1) * 2^(r + 1), where the first factor is zero at the bottom and the second is over 1, so
// no weight is denormal.
LNR_INLINE void exponentiate(vf *x, int count) {
    static const float coefficients[] = {
        2, 1.386294008F, 0.480444848F, 0.1110146716F, 0.01934302784F, 0.00265295432F};
    const vf rounder = vf_set(ROUNDER - 1);
    vf rounded[CHAINS], r[CHAINS];
    UNROLLED
    for (int i = 0; i < count; i++) {
        vf power = vf_max(vf_set(-126), vf_mul(x[i], vf_set(LOG2_E)));
        rounded[i] = vf_add(power, rounder);
        r[i] = vf_sub(power, vf_sub(rounded[i], rounder));
        x[i] = vf_set(coefficients[LNR_COUNT(coefficients) - 1]);
    }
    UNROLLED
    for (int term = LNR_COUNT(coefficients) - 2; term >= 0; term--) {
        UNROLLED
        for (int i = 0; i < count; i++) {
            x[i] = vf_fma(x[i], r[i], vf_set(coefficients[term]));
        }
    }
    UNROLLED
    for (int i = 0; i < count; i++) {
        x[i] = vf_mul(x[i], vf_to_exponent(rounded[i]));
    }
}

LNR_INLINE float weigh_piece(float *x, int64_t count, vf shift) {
    vf sum = vf_zero(), weights[CHAINS];
    for (; count >= TURN; count -= TURN, x += TURN) {
        UNROLLED
        for (int64_t i = 0; i < CHAINS; i++) {
            weights[i] = vf_sub(vf_load(x + i * LANES), shift);
        }
        exponentiate(weights, CHAINS);
        UNROLLED
        for (int64_t i = 0; i < CHAINS; i++) {
            vf_store(x + i * LANES, weights[i]);
            sum = vf_add(sum, weights[i]);
        }
    }
    EACH_VECTOR(i, part, count, {
        vf weight = vf_sub(vf_load_part(x + i, part), shift);
        weight = part == LANES ? weight : vf_keep(weight, part, -INFINITY);
        exponentiate(&weight, 1);
        vf_store_part(x + i, weight, part);
        sum = vf_add(sum, weight);
    });
    return vf_sum(sum);
}

void UKERNEL(weigh_keys)(float *x, int64_t count, float shift, float *total) {
    double sum = 0;
    for (int64_t begin = 0; begin < count; begin += PIECE) {
        sum += weigh_piece(x + begin, lnr_min(PIECE, count - begin), vf_set(shift));
    }
    *total = (float)sum;
}
