// The steps that the predictors of ai.onnx.ml expand into: forests, machines and labels.

#include <math.h>

#include "backends/reference/families.h"
#include "base/memory.h"
#include "ops/ml/forest.h"

// Forests -----------------------------------------------------------------------------------------

static const lnr_vote *find_leaf(const lnr_call *call, lnr_link link, int64_t row) {
    const lnr_view *x = call->inputs[LNR_FOREST_X];
    const lnr_fork *forks = call->inputs[LNR_FOREST_FORKS]->data;
    while (link >= 0) {
        const lnr_fork *fork = &forks[link];
        double value = lnr_load_float(x->dtype, x->data, row * x->shape[1] + fork->feature);
        link = fork->next[(fork->negated ? -value : value) <= fork->threshold];
    }
    return (const lnr_vote *)call->inputs[LNR_FOREST_VOTES]->data + ~link;
}

static void cast_vote(const lnr_view *y, int64_t index, double weight, lnr_aggregate aggregate) {
    double score = lnr_load_float(y->dtype, y->data, index);
    weight = y->dtype == LNR_FLOAT32 ? (float)weight : weight;
    score = aggregate == LNR_AGGREGATE_MIN   ? fmin(score, weight)
            : aggregate == LNR_AGGREGATE_MAX ? fmax(score, weight)
                                             : score + weight;
    lnr_store_float(y->dtype, y->data, index, score);
}

// A minimum or a maximum is NaN until its first vote, and is zero if it gets none.
static lnr_status *run_forest(const lnr_call *call) {
    const lnr_view *roots = call->inputs[LNR_FOREST_ROOTS], *y = call->outputs[0];
    lnr_aggregate aggregate = (lnr_aggregate)lnr_node_int(call->node, "aggregate");
    bool picks = aggregate == LNR_AGGREGATE_MIN || aggregate == LNR_AGGREGATE_MAX;
    for (int64_t i = 0; i < lnr_view_count(y); i++) {
        lnr_store_float(y->dtype, y->data, i, picks ? NAN : 0);
    }
    for (int64_t tree = 0; tree < roots->shape[0]; tree++) {
        for (int64_t row = 0; row < y->shape[0]; row++) {
            const lnr_vote *vote = find_leaf(call, ((const lnr_link *)roots->data)[tree], row);
            for (bool more = vote->target != LNR_NO_TARGET; more; more = !vote++->is_last) {
                cast_vote(y, row * y->shape[1] + vote->target, vote->weight, aggregate);
            }
        }
    }
    for (int64_t i = 0; picks && i < lnr_view_count(y); i++) {
        if (isnan(lnr_load_float(y->dtype, y->data, i))) {
            lnr_store_float(y->dtype, y->data, i, 0);
        }
    }
    return NULL;
}

// Support vector machines -------------------------------------------------------------------------

static lnr_status *run_squared_distances(const lnr_call *call) {
    const lnr_view *x = call->inputs[0], *vectors = call->inputs[1];
    int64_t features = x->shape[1];
    float *y = call->outputs[0]->data;
    for (int64_t row = 0; row < x->shape[0]; row++) {
        const float *point = (const float *)x->data + row * features, *vector = vectors->data;
        for (int64_t i = 0; i < vectors->shape[0]; i++, vector += features) {
            double sum = 0;
            for (int64_t k = 0; k < features; k++) {
                double difference = point[k] - vector[k];
                sum += difference * difference;
            }
            *y++ = (float)sum;
        }
    }
    return NULL;
}

static double dot(const float *a, const float *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += (double)a[i] * b[i];
    }
    return sum;
}

// The vectors are grouped by class. Each has a coefficient against every other class, in order.
static void decide_pairs(const lnr_call *call, const float *kernels, float *decisions,
                         float *wins) {
    const float *coefficients = call->inputs[1]->data, *rho = call->inputs[2]->data;
    const int64_t *counts = call->inputs[3]->data;
    int64_t vectors = call->inputs[0]->shape[1], classes = call->inputs[3]->shape[0];
    for (int64_t i = 0, own = 0; i < classes; own += counts[i++]) {
        for (int64_t j = i + 1, other = own + counts[i]; j < classes; other += counts[j++]) {
            double sum = dot(kernels + own, coefficients + (j - 1) * vectors + own, counts[i]) +
                         dot(kernels + other, coefficients + i * vectors + other, counts[j]) +
                         *rho++;
            *decisions++ = (float)sum;
            if (wins) {
                wins[sum > 0 ? i : j]++;
            }
        }
    }
}

static float *row_of(const lnr_view *matrix, int64_t row) {
    return matrix ? (float *)matrix->data + row * matrix->shape[1] : NULL;
}

static lnr_status *run_one_against_one(const lnr_call *call) {
    const lnr_view *kernels = call->inputs[0], *wins = call->outputs[1];
    if (wins) {
        memset(wins->data, 0, (size_t)lnr_view_bytes(wins));
    }
    for (int64_t row = 0; row < kernels->shape[0]; row++) {
        decide_pairs(call, row_of(kernels, row), row_of(call->outputs[0], row), row_of(wins, row));
    }
    return NULL;
}

// With r[i][j] the chance that i beats j, pᵀQp is the sum of (r[j][i] p[i] - r[i][j] p[j])².
static void set_disagreements(double *q, const float *chances, int64_t n) {
    memset(q, 0, (size_t)(n * n) * sizeof *q);
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = i + 1; j < n; j++) {
            double win = fmin(fmax(*chances++, 1e-7), 1 - 1e-7), loss = 1 - win;
            q[i * n + i] += loss * loss;
            q[j * n + j] += win * win;
            q[i * n + j] = q[j * n + i] = -win * loss;
        }
    }
}

// Sets `qp` to Qp, and gives pᵀQp.
static double measure_disagreement(const double *q, const double *p, double *qp, int64_t n) {
    double total = 0;
    for (int64_t i = 0; i < n; i++) {
        qp[i] = 0;
        for (int64_t j = 0; j < n; j++) {
            qp[i] += q[i * n + j] * p[j];
        }
        total += p[i] * qp[i];
    }
    return total;
}

// Minimises pᵀQp over probabilities, one coordinate at a time: the second method of Wu, Lin and
// Weng. The tolerance is LIBSVM's, and is loose enough to show in the results.
static void couple(const double *q, double *p, double *qp, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        p[i] = 1 / (double)n;
    }
    for (int round = 0; round < 100; round++) {
        double total = measure_disagreement(q, p, qp, n), error = 0;
        for (int64_t i = 0; i < n; i++) {
            error = fmax(error, fabs(qp[i] - total));
        }
        if (error < 0.005 / (double)n) {
            return;
        }
        for (int64_t i = 0; i < n; i++) {
            double step = (total - qp[i]) / q[i * n + i], shrink = 1 / (1 + step);
            total = (total + step * (total + qp[i])) * shrink * shrink;
            p[i] += step;
            for (int64_t j = 0; j < n; j++) {
                qp[j] = (qp[j] + step * q[i * n + j]) * shrink;
                p[j] *= shrink;
            }
        }
    }
}

static lnr_status *run_couple_pairs(const lnr_call *call) {
    const lnr_view *y = call->outputs[0];
    int64_t n = y->shape[1];
    double *q = lnr_allocate_zeroed((size_t)(n * (n + 2)), sizeof *q);
    if (!q) {
        return lnr_out_of_memory();
    }
    double *p = q + n * n;
    for (int64_t row = 0; row < y->shape[0]; row++) {
        set_disagreements(q, row_of(call->inputs[0], row), n);
        couple(q, p, p + n, n);
        for (int64_t i = 0; i < n; i++) {
            row_of(y, row)[i] = (float)p[i];
        }
    }
    lnr_free(q);
    return NULL;
}

// Labels ------------------------------------------------------------------------------------------

static lnr_status *run_label(const lnr_call *call) {
    const lnr_view *scores = call->inputs[0], *labels = call->inputs[1], *y = call->outputs[0];
    int64_t columns = scores->shape[1];
    bool is_lone = columns < labels->shape[0];
    size_t size = lnr_dtype_size(y->dtype);
    float threshold = lnr_node_float(call->node, "threshold");
    for (int64_t row = 0; row < y->shape[0]; row++) {
        double highest = lnr_load_float(scores->dtype, scores->data, row * columns);
        int64_t best = is_lone && highest > threshold;
        for (int64_t column = 1; column < columns; column++) {
            double score = lnr_load_float(scores->dtype, scores->data, row * columns + column);
            best = score > highest ? column : best;
            highest = score > highest ? score : highest;
        }
        memcpy((char *)y->data + row * size, (const char *)labels->data + best * size, size);
    }
    return NULL;
}

const lnr_kernel lnr_reference_predict_kernels[] = {
    {"lanner.Forest", LNR_FLOATS, run_forest},
    {"lanner.SquaredDistances", LNR_FLOATS, run_squared_distances},
    {"lanner.OneAgainstOne", LNR_FLOATS, run_one_against_one},
    {"lanner.CouplePairs", LNR_FLOATS, run_couple_pairs},
    {"lanner.Label", LNR_ANY_DTYPE, run_label},
    {0},
};
