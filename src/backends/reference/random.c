// The random operators. Each node of each session has its own source, and each run the next stream
// of it: with a seed, a new session repeats the runs of the last.

#include <math.h>

#include "backends/reference/draws.h"
#include "backends/reference/families.h"
#include "backends/reference/lanes.h"
#include "base/memory.h"

typedef struct generator {
    lnr_draw_source *source; // Apart, because runs may not change what was prepared.
    lnr_ziggurat *ziggurat;  // Only for normal numbers.
} generator;

static lnr_status *prepare(lnr_preparation *preparation) {
    generator *made = LNR_ARENA_NEW(preparation->arena, generator, 1);
    lnr_draw_source *source = LNR_ARENA_NEW(preparation->arena, lnr_draw_source, 1);
    if (!made || !source) {
        return lnr_out_of_memory();
    }
    const lnr_attribute *seed = lnr_node_attribute(preparation->node, "seed");
    lnr_draw_source_start(source, seed ? &seed->real : NULL);
    made->source = source;
    preparation->prepared = made;
    return NULL;
}

static lnr_status *prepare_normal(lnr_preparation *preparation) {
    LNR_TRY(prepare(preparation));
    generator *made = preparation->prepared;
    made->ziggurat = LNR_ARENA_NEW(preparation->arena, lnr_ziggurat, 1);
    if (!made->ziggurat) {
        return lnr_out_of_memory();
    }
    lnr_ziggurat_build(made->ziggurat);
    return NULL;
}

static lnr_draws open_stream(const lnr_call *call) {
    return lnr_draw_source_open(((const generator *)call->prepared)->source);
}

// Gives the number as it was rounded. Models draw millions in float32, where the general conversion
// would cost more than the draw.
static double store(const lnr_view *output, int64_t index, double number) {
    if (output->dtype == LNR_FLOAT32) {
        return ((float *)output->data)[index] = (float)number;
    }
    lnr_store_float(output->dtype, output->data, index, number);
    return lnr_load_float(output->dtype, output->data, index);
}

static lnr_status *run_normal(const lnr_call *call) {
    enum { BLOCK = 256 };
    const lnr_view *output = call->outputs[0];
    double mean = lnr_node_float(call->node, "mean"), scale = lnr_node_float(call->node, "scale");
    lnr_draws draws = open_stream(call);
    for (int64_t first = 0, total = lnr_view_count(output); first < total; first += BLOCK) {
        double normals[BLOCK];
        int64_t count = lnr_min(BLOCK, total - first);
        lnr_draw_normals(&draws, ((const generator *)call->prepared)->ziggurat, normals, count);
        for (int64_t i = 0; i < count; i++) {
            store(output, first + i, mean + scale * normals[i]);
        }
    }
    return NULL;
}

// A number that rounds up to `high` is drawn again, though not for ever: the range may be empty.
static lnr_status *run_uniform(const lnr_call *call) {
    enum { ATTEMPTS = 16 };
    const lnr_view *output = call->outputs[0];
    double low = lnr_node_float(call->node, "low"), high = lnr_node_float(call->node, "high");
    lnr_draws draws = open_stream(call);
    for (int64_t i = 0, count = lnr_view_count(output); i < count; i++) {
        for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
            if (store(output, i, low + (high - low) * lnr_draw_uniform(&draws)) < high) {
                break;
            }
        }
    }
    return NULL;
}

static lnr_status *run_bernoulli(const lnr_call *call) {
    const lnr_view *chances = call->inputs[0], *output = call->outputs[0];
    lnr_draws draws = open_stream(call);
    for (int64_t i = 0, count = lnr_view_count(output); i < count; i++) {
        bool hit = lnr_draw_uniform(&draws) < lnr_load_float(chances->dtype, chances->data, i);
        lnr_store_int(output->dtype, output->data, i, hit);
    }
    return NULL;
}

// Turns logits into running sums of their weights. As in ONNX Runtime, only finite ones have any.
static void accumulate_weights(double *logits, int64_t classes) {
    double largest = -INFINITY, total = 0;
    for (int64_t i = 0; i < classes; i++) {
        largest = isfinite(logits[i]) ? fmax(largest, logits[i]) : largest;
    }
    for (int64_t i = 0; i < classes; i++) {
        total += isfinite(logits[i]) ? exp(logits[i] - largest) : 0;
        logits[i] = total;
    }
}

// The first class whose running sum exceeds `point`, or else the last.
static int64_t find_class(const double *sums, int64_t classes, double point) {
    int64_t low = 0, high = classes - 1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (sums[middle] > point) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static lnr_status *run_multinomial(const lnr_call *call) {
    const lnr_view *logits = call->inputs[0], *output = call->outputs[0];
    int64_t classes = logits->shape[1], samples = output->shape[1];
    double *sums = lnr_lane_allocate(classes);
    if (!sums) {
        return lnr_out_of_memory();
    }
    lnr_draws draws = open_stream(call);
    for (int64_t row = 0; row < output->shape[0]; row++) {
        lnr_lane_load(logits, 1, row, sums);
        accumulate_weights(sums, classes);
        for (int64_t i = row * samples; i < (row + 1) * samples; i++) {
            double point = lnr_draw_uniform(&draws) * sums[classes - 1];
            lnr_store_int(output->dtype, output->data, i, find_class(sums, classes, point));
        }
    }
    lnr_free(sums);
    return NULL;
}

const lnr_kernel lnr_reference_random_kernels[] = {
    {"RandomNormal", LNR_FLOATS, run_normal, .prepare = prepare_normal},
    {"RandomNormalLike", LNR_FLOATS, run_normal, .prepare = prepare_normal},
    {"RandomUniform", LNR_FLOATS, run_uniform, .prepare = prepare},
    {"RandomUniformLike", LNR_FLOATS, run_uniform, .prepare = prepare},
    {"Bernoulli", LNR_REALS, run_bernoulli, .prepare = prepare},
    {"Multinomial", LNR_INDICES, run_multinomial, .prepare = prepare},
    {0},
};
