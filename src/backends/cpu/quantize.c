// Between float32 and 8-bit codes whose scale is not known until the run.

#include "backends/cpu/quantize.h"

#include "ops/operand.h"

enum { SCALE = 1, ZERO_POINT = 2 };

void lnr_convert(const lnr_narrow_ukernels *narrow, const lnr_conversion *how, const void *x,
                 void *y, int64_t count) {
    if (lnr_weight_kind_of(how->from)) {
        narrow->widen(lnr_weight_kind_of(how->from), x, y, count);
    } else if (lnr_weight_kind_of(how->to)) {
        narrow->shorten(lnr_weight_kind_of(how->to), x, y, count);
    } else if (how->from == LNR_FLOAT32) {
        narrow->quantize(lnr_coding_of(how->to, how->quantization), x, y, count);
    } else {
        narrow->dequantize(lnr_coding_of(how->from, how->quantization), x, y, count);
    }
}

typedef struct job {
    const lnr_call *call;
    lnr_conversion conversion;
} job;

static void convert_range(const void *context, int64_t begin, int64_t end) {
    const job *j = context;
    const lnr_view *x = j->call->inputs[0], *y = j->call->outputs[0];
    lnr_convert(lnr_narrow_of(j->call), &j->conversion,
                (const char *)x->data + begin * (int64_t)lnr_dtype_size(x->dtype),
                (char *)y->data + begin * (int64_t)lnr_dtype_size(y->dtype), end - begin);
}

static void convert(const lnr_call *call, lnr_quantization how) {
    job j = {call, {call->inputs[0]->dtype, call->outputs[0]->dtype, how}};
    lnr_parallel_ranges(call->threads, lnr_view_count(call->inputs[0]), convert_range, &j);
}

static lnr_status *resize(lnr_call *call) {
    lnr_call_spread_over(call, lnr_view_count(call->inputs[0]), 8);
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

typedef struct measurement {
    const lnr_call *call;
    float (*ranges)[2]; // One for each thread's part of the input.
} measurement;

static void measure_part(const void *context, int64_t index, int worker) {
    (void)worker;
    const measurement *m = context;
    int64_t count = lnr_view_count(m->call->inputs[0]), parts = m->call->threads;
    int64_t begin = count * index / parts, end = count * (index + 1) / parts;
    float *range = m->ranges[index];
    range[0] = range[1] = 0;
    if (begin < end) {
        lnr_narrow_of(m->call)->extend_range(lnr_call_floats(m->call, 0) + begin, end - begin,
                                             range);
    }
}

static lnr_status *run_dynamic(const lnr_call *call) {
    float ranges[LNR_MAX_THREADS][2], whole[2] = {0};
    lnr_parallel_for(call->threads, call->threads, measure_part, &(measurement){call, ranges});
    lnr_narrow_of(call)->extend_range((const float *)ranges, 2 * (int64_t)call->threads, whole);
    lnr_quantization how = lnr_quantization_of_range(whole[0], whole[1]);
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
