// Between float32 and 8-bit codes with one scale, which is how activations are quantised.

#include "ops/quantize.h"

#include "backends/cpu/work.h"
#include "ops/operand.h"
#include "ukernel/integer.h"

enum { SCALE = 1, ZERO_POINT = 2 };

typedef struct conversion {
    const lnr_integer_ukernels *ukernels;
    const lnr_view *x, *y;
    lnr_coding coding;
} conversion;

static void convert_range(const void *job, int64_t begin, int64_t end) {
    const conversion *all = job;
    if (all->x->dtype == LNR_FLOAT32) {
        all->ukernels->quantize(all->coding, (const float *)all->x->data + begin,
                                (uint8_t *)all->y->data + begin, end - begin);
    } else {
        all->ukernels->dequantize(all->coding, (const uint8_t *)all->x->data + begin,
                                  (float *)all->y->data + begin, end - begin);
    }
}

static void convert(const lnr_call *call, lnr_quantization how) {
    const lnr_view *x = call->inputs[0], *y = call->outputs[0];
    uint8_t flip = x->dtype == LNR_INT8 || y->dtype == LNR_INT8 ? 128 : 0;
    conversion all = {lnr_cpu_of(call->backend)->integers,
                      x,
                      y,
                      {how.scale, (int32_t)how.zero_point + flip, flip}};
    lnr_parallel_ranges(call->threads, lnr_view_count(x), convert_range, &all);
}

static lnr_status *resize(lnr_call *call) {
    lnr_call_spread(call, (double)lnr_view_count(call->inputs[0]));
    return NULL;
}

// With a given scale ------------------------------------------------------------------------------

static bool accepts(const lnr_node *node) {
    const lnr_type *scale = &lnr_node_input(node, SCALE)->type;
    lnr_dtypes sources = lnr_node_is(node, "QuantizeLinear") ? LNR_FLOAT32_ONLY : LNR_QUANTIZED;
    return lnr_dtype_in(lnr_node_input(node, 0)->type.dtype, sources) &&
           scale->dtype == LNR_FLOAT32 && lnr_type_count(scale) == 1 &&
           !lnr_node_int(node, "precision");
}

static lnr_status *run(const lnr_call *call) {
    const lnr_view *zero = call->inputs[ZERO_POINT];
    float zero_point = zero ? (float)lnr_load_float(zero->dtype, zero->data, 0) : 0;
    convert(call, (lnr_quantization){*lnr_call_floats(call, SCALE), zero_point});
    return NULL;
}

// With a scale from the data ----------------------------------------------------------------------

// The loop takes this many elements at a time, so that the compiler vectorises it.
#define LANES 16

static inline void include(float x, float *lowest, float *highest) {
    *lowest = x < *lowest ? x : *lowest;
    *highest = x > *highest ? x : *highest;
}

static lnr_quantization measure(const float *x, int64_t count) {
    float lowest[LANES] = {0}, highest[LANES] = {0};
    const int64_t whole = count & -LANES;
    for (int64_t i = 0; i < whole; i += LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            include(x[i + lane], &lowest[lane], &highest[lane]);
        }
    }
    for (int64_t i = whole; i < count; i++) {
        include(x[i], lowest, highest);
    }
    for (int lane = 1; lane < LANES; lane++) {
        include(lowest[lane], lowest, highest);
        include(highest[lane], lowest, highest);
    }
    return lnr_quantization_of_range(*lowest, *highest);
}

static lnr_status *run_dynamic(const lnr_call *call) {
    lnr_quantization how = measure(lnr_call_floats(call, 0), lnr_view_count(call->inputs[0]));
    convert(call, how);
    if (call->outputs[SCALE]) {
        *(float *)call->outputs[SCALE]->data = how.scale;
    }
    if (call->outputs[ZERO_POINT]) {
        *(uint8_t *)call->outputs[ZERO_POINT]->data = (uint8_t)how.zero_point;
    }
    return NULL;
}

const lnr_kernel lnr_cpu_quantize_kernels[] = {
    {"QuantizeLinear", LNR_QUANTIZED, run, .name = "quantize", .accepts = accepts,
     .resize = resize},
    {"DequantizeLinear", LNR_FLOAT32_ONLY, run, .name = "dequantize", .accepts = accepts,
     .resize = resize},
    {"DynamicQuantizeLinear", LNR_QUANTIZED, run_dynamic, .name = "quantize", .resize = resize},
    {0},
};
