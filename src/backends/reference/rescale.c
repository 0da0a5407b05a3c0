// The end of an integer layer, one element at a time.

#include "backends/reference/rescale.h"

#include "backends/reference/families.h"

// An operand has one element, or one for each channel.
static double of_channel(const lnr_view *operand, int64_t channel, double absent) {
    return operand ? lnr_load_float(operand->dtype, operand->data,
                                    lnr_view_count(operand) > 1 ? channel : 0)
                   : absent;
}

static float residual_at(const lnr_rescaler *rescaler, const lnr_view *residual, int64_t index) {
    float element = (float)lnr_load_float(residual->dtype, residual->data, index);
    lnr_quantization coding = rescaler->recoding.residual;
    return residual->dtype == LNR_FLOAT32 ? element : (element - coding.zero_point) * coding.scale;
}

void lnr_rescale(const lnr_rescaler *rescaler, int64_t index, uint64_t sum) {
    const lnr_view *const *inputs = rescaler->call->inputs, *y = rescaler->call->outputs[0];
    const lnr_recoding *recoding = &rescaler->recoding;
    int64_t channel = index % y->shape[y->rank - 1];
    int32_t whole =
        (int32_t)(sum + (uint64_t)(int64_t)of_channel(inputs[LNR_OFFSETS_INPUT], channel, 0));
    if (y->dtype == LNR_INT32) {
        lnr_store_int(y->dtype, y->data, index, whole);
        return;
    }
    float value = (float)whole * (float)of_channel(inputs[LNR_SCALES_INPUT], channel, 1);
    value += (float)of_channel(inputs[LNR_BIAS_INPUT], channel, -0.0);
    if (recoding->step != 0) {
        value =
            rintf(fminf(fmaxf(value, recoding->step_low), recoding->step_high)) * recoding->step;
    }
    if (inputs[LNR_RESIDUAL_INPUT]) {
        value += residual_at(rescaler, inputs[LNR_RESIDUAL_INPUT], index);
    }
    double result = lnr_reference_activate(rescaler->activation, value);
    if (y->dtype != LNR_FLOAT32) {
        double lowest = lnr_lowest_code(y->dtype);
        result = fmin(fmax(rint(result) + recoding->zero_point, lowest), lowest + UINT8_MAX);
    }
    lnr_store_float(y->dtype, y->data, index, result);
}
