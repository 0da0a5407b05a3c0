// The weights that attention gives its keys.

#include "operands.h"

static double score_of(const lnr_scoring *scoring, matrix x, int key) {
    double score = (double)x.data[key] * scoring->scale;
    if (scoring->softcap > 0) {
        score = scoring->softcap * tanh(score / scoring->softcap);
    }
    double bias = scoring->bias ? scoring->bias[key] : 0;
    return bias == -INFINITY ? bias : score + bias;
}

static void check_weights(const lnr_scoring *scoring, matrix x) {
    matrix y = copy_of(x), total = blank(1, 1, 1);
    set->weigh_keys(scoring, y.data, y.columns, total.data);
    double largest = scoring->sink;
    for (int key = 0; key < x.columns; key++) {
        largest = fmax(largest, score_of(scoring, x, key));
    }
    largest = largest == -INFINITY ? 0 : largest;
    double sum = exp(scoring->sink - largest);
    for (int key = 0; key < x.columns; key++) {
        double weight = exp(score_of(scoring, x, key) - largest);
        check_element(y, 0, key, weight, (bound){0, 1e-6});
        sum += weight;
    }
    check_element(total, 0, 0, sum, (bound){16, 0});
}

static void check_form(int count, bool capped, bool biased, bool sunk) {
    begin_case("weights of %d keys, capped %d, biased %d, sunk %d", count, capped, biased, sunk);
    matrix x = fractions(1, count, count), bias = fractions(1, count, count);
    int hidden = draw(0, count - 1);
    if (biased) {
        bias.data[hidden] = -INFINITY;
        x.data[hidden] = NAN;
    }
    lnr_scoring scoring = {2, capped ? 1.5F : 0, sunk ? 1 : -INFINITY, biased ? bias.data : NULL};
    check_weights(&scoring, x);
}

static void check_nan_spoils_total(int count) {
    begin_case("weights of %d keys with a NaN", count);
    matrix x = fractions(1, count, count), total = blank(1, 1, 1);
    plant(x, NAN);
    set->weigh_keys(&(lnr_scoring){1, 0, -INFINITY}, x.data, count, total.data);
    check_element(total, 0, 0, NAN, EXACT);
}

static void test_weigh_keys(void) {
    for (int count = 1; count <= longest(); count++) {
        for (int form = 0; form < 8; form++) {
            check_form(count, form & 1, form & 2, form & 4);
        }
        check_nan_spoils_total(count);
    }
    check_form(9001, false, true, false);
}

int main(void) {
    begin_tests();
    ATTENTION_KERNELS(TEST)
    return check_finish();
}
