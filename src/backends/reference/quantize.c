// Reference kernels between real numbers and their quantised forms.

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "ir/minifloat.h"
#include "ops/integer.h"

enum { SCALE = 1, ZERO_POINT = 2 };

typedef struct conversion {
    const lnr_view *x, *y;
    double scale, zero_point; // Of the elements in hand.
    lnr_dtype precision;      // Of the division.
    lnr_rounding rounding;
} conversion;

// Converts the elements from `first` up to `end`, which have one scale.
typedef void converter(const conversion *how, int64_t first, int64_t end);

static double rounded_to(lnr_dtype dtype, double value) {
    if (lnr_dtype_in(dtype, LNR_MINIFLOATS)) {
        return lnr_minifloat_decode(dtype, lnr_minifloat_encode(dtype, value, (lnr_rounding){0}));
    }
    return dtype == LNR_FLOAT32 ? (float)value : value;
}

static void quantize(const conversion *how, int64_t first, int64_t end) {
    const lnr_view *x = how->x, *y = how->y;
    double scale = rounded_to(how->precision, how->scale);
    double lowest = lnr_number_to_double(lnr_number_lowest(y->dtype));
    double highest = lnr_number_to_double(lnr_number_highest(y->dtype));
    for (int64_t i = first; i < end; i++) {
        double value = rounded_to(how->precision, lnr_load_float(x->dtype, x->data, i));
        value = rounded_to(how->precision, value / scale);
        if (lnr_dtype_in(y->dtype, LNR_NARROW_FLOATS)) {
            value = how->zero_point != 0 ? value + how->zero_point : value; // -0 + 0 is not -0.
            ((uint8_t *)y->data)[i] = (uint8_t)lnr_minifloat_encode(y->dtype, value, how->rounding);
        } else {
            // NaN becomes the lowest code.
            value = rint(value) + how->zero_point;
            lnr_store_int(y->dtype, y->data, i,
                          (int64_t)(value > highest  ? highest
                                    : value > lowest ? value
                                                     : lowest));
        }
    }
}

static void dequantize(const conversion *how, int64_t first, int64_t end) {
    const lnr_view *x = how->x, *y = how->y;
    for (int64_t i = first; i < end; i++) {
        float steps = (float)(lnr_load_float(x->dtype, x->data, i) - how->zero_point);
        lnr_store_float(y->dtype, y->data, i, steps * (float)how->scale);
    }
}

static void take_scale(const lnr_call *call, conversion *how, int64_t index) {
    const lnr_view *scale = call->inputs[SCALE], *zero = call->inputs[ZERO_POINT];
    how->scale = lnr_load_float(scale->dtype, scale->data, index);
    how->zero_point = zero ? lnr_load_float(zero->dtype, zero->data, index) : 0;
}

static void convert(const lnr_call *call, conversion how, converter *function) {
    const lnr_view *x = how.x, *scale = call->inputs[SCALE];
    int64_t count = lnr_view_count(x);
    if (lnr_view_count(scale) == 1) {
        take_scale(call, &how, 0);
        function(&how, 0, count);
        return;
    }
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), x->rank);
    int64_t block_size = lnr_node_int(call->node, "block_size");
    int64_t length = x->shape[axis], inner = lnr_view_span(x, axis + 1, x->rank);
    for (int64_t row = 0, first = 0; first < count; row++, first += inner) {
        if (block_size == 0) {
            take_scale(call, &how, row % length);
            function(&how, first, first + inner);
            continue;
        }
        int64_t block = row / length * scale->shape[axis] + row % length / block_size;
        for (int64_t i = 0; i < inner; i++) {
            take_scale(call, &how, block * inner + i);
            function(&how, first + i, first + i + 1);
        }
    }
}

static lnr_dtype precision_of(const lnr_call *call) {
    int64_t chosen = lnr_node_int(call->node, "precision");
    lnr_dtype dtype = chosen ? (lnr_dtype)chosen : call->inputs[SCALE]->dtype;
    // Neither a power of two nor an integer could hold the quotient.
    return lnr_dtype_in(dtype, LNR_FLOATS) ? dtype : LNR_FLOAT64;
}

static lnr_status *run_quantize(const lnr_call *call) {
    conversion how = {call->inputs[0], call->outputs[0], .precision = precision_of(call),
                      .rounding.overflows = !lnr_node_int(call->node, "saturate")};
    convert(call, how, quantize);
    return NULL;
}

static lnr_status *run_dequantize(const lnr_call *call) {
    convert(call, (conversion){call->inputs[0], call->outputs[0]}, dequantize);
    return NULL;
}

static lnr_status *run_with_attributes(const lnr_call *call) {
    const lnr_view *x = call->inputs[0];
    lnr_quantization given = lnr_quantization_of(call->node);
    conversion how = {x, call->outputs[0], given.scale, given.zero_point, LNR_FLOAT32};
    (x->dtype == LNR_FLOAT32 ? quantize : dequantize)(&how, 0, lnr_view_count(x));
    return NULL;
}

static lnr_status *run_dynamic_quantize(const lnr_call *call) {
    const float *x = call->inputs[0]->data;
    int64_t count = lnr_view_count(call->inputs[0]);
    float lowest = 0, highest = 0;
    for (int64_t i = 0; i < count; i++) {
        lowest = x[i] < lowest ? x[i] : lowest;
        highest = x[i] > highest ? x[i] : highest;
    }
    lnr_quantization chosen = lnr_quantization_of_range(lowest, highest);
    float scale = chosen.scale, zero_point = chosen.zero_point;
    quantize(&(conversion){call->inputs[0], call->outputs[0], scale, zero_point, LNR_FLOAT32}, 0,
             count);
    if (call->outputs[SCALE]) {
        lnr_number_store(call->outputs[SCALE], 0, lnr_real(scale));
    }
    if (call->outputs[ZERO_POINT]) {
        lnr_number_store(call->outputs[ZERO_POINT], 0, lnr_real(zero_point));
    }
    return NULL;
}

const lnr_kernel lnr_reference_quantize_kernels[] = {
    {"QuantizeLinear", LNR_REALS, run_quantize},
    {"DequantizeLinear", LNR_REALS, run_dequantize},
    {"DynamicQuantizeLinear", LNR_REALS, run_dynamic_quantize},
    {"lanner.Quantize", LNR_REALS, run_with_attributes},
    {"lanner.Dequantize", LNR_REALS, run_with_attributes},
    {0},
};
