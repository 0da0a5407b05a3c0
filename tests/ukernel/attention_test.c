// The weights that attention gives its keys.

#include "operands.h"

static double score_of(const lnr_scoring *scoring, matrix x, int key) {
    double score = (double)x.data[key] * scoring->scale;
    if (scoring->softcap > 0) {
        score = scoring->softcap * tanh(score / scoring->softcap);
    }
    double bias = scoring->bias ? scoring->bias[key] : 0;
    return bias < scoring->hides_below ? bias : score + bias;
}

static void check_scores(int count, bool capped, bool biased, bool only_adds) {
    begin_case("scores of %d keys, capped %d, biased %d, only adds %d", count, capped, biased,
               only_adds);
    matrix x = fractions(1, count, count), bias = fractions(1, count, count);
    int hidden = draw(0, count - 1);
    if (biased) {
        bias.data[hidden] = -INFINITY;
        x.data[hidden] = NAN;
    }
    lnr_scoring scoring = {2, capped ? 1.5F : 0, biased ? bias.data : NULL,
                           only_adds ? -INFINITY : -0.5F};
    matrix y = copy_of(x), largest = blank(1, 1, 1);
    set->score_keys(&scoring, y.data, count, largest.data);
    double expected = -INFINITY;
    for (int key = 0; key < count; key++) {
        check_element(y, 0, key, score_of(&scoring, x, key), (bound){4, 2e-6});
        expected = fmax(expected, y.data[key]);
    }
    if (!biased || !only_adds) {
        check_element(largest, 0, 0, expected, EXACT);
    }
}

static void test_score_keys(void) {
    for (int count = 1; count <= longest(); count++) {
        for (int form = 0; form < 8; form++) {
            check_scores(count, form & 1, form & 2, form & 4);
        }
    }
}

static void check_weights(int count, float spread) {
    begin_case("weights of %d keys, spread by %g", count, (double)spread);
    matrix x = fractions(1, count, count), total = blank(1, 1, 1);
    const float shift = 0.5F;
    for (int key = 0; key < count; key++) {
        x.data[key] = shift - spread * fabsf(x.data[key]);
    }
    x.data[draw(0, count - 1)] = -INFINITY;
    x.data[draw(0, count - 1)] = shift;
    matrix y = copy_of(x);
    set->weigh_keys(y.data, count, shift, total.data);
    double sum = 0;
    for (int key = 0; key < count; key++) {
        double weight = exp((double)x.data[key] - shift);
        check_element(y, 0, key, weight, weight == 0 ? EXACT : (bound){0, 3e-7});
        CHECK(fpclassify(y.data[key]) != FP_SUBNORMAL);
        sum += weight;
    }
    check_element(total, 0, 0, sum, (bound){16, 0});
}

static void check_nan_spoils_total(int count) {
    begin_case("weights of %d keys with a NaN", count);
    matrix x = fractions(1, count, count), total = blank(1, 1, 1);
    plant(x, NAN);
    set->weigh_keys(x.data, count, 16, total.data);
    check_element(total, 0, 0, NAN, EXACT);
}

static void test_weigh_keys(void) {
    for (int count = 1; count <= longest(); count++) {
        check_weights(count, 4);
        check_nan_spoils_total(count);
    }
    check_weights(9001, 4);
    check_weights(9001, 100);
}

int main(void) {
    begin_tests();
    ATTENTION_KERNELS(TEST)
    return check_finish();
}
