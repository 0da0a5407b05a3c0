// Reads an integer layer's lesser operands for a panel, and hands its sums to the micro-kernels.

#include "backends/cpu/byte_layer.h"

#include "backends/cpu/quantize.h"

lnr_byte_epilogue lnr_byte_epilogue_of(const lnr_call *call) {
    const lnr_view *y = call->outputs[0], *residual = call->inputs[LNR_RESIDUAL_INPUT];
    lnr_recoding recoding = lnr_recoding_of(call->node);
    lnr_epilogue floats = lnr_epilogue_of(call->node);
    lnr_rescaling rescaling = {
        .step = recoding.step,
        .step_low = recoding.step_low,
        .step_high = recoding.step_high,
        .low = floats.finish.low,
        .high = floats.finish.high,
        .stride = y->shape[y->rank - 1],
        .residual_coding = lnr_coding_of(residual ? residual->dtype : y->dtype, recoding.residual),
        .coding = lnr_coding_of(y->dtype, (lnr_quantization){1, recoding.zero_point}),
    };
    return (lnr_byte_epilogue){rescaling, floats};
}

lnr_coding lnr_byte_input_coding(const lnr_call *call) {
    const lnr_view *zero = call->inputs[LNR_X_ZERO_INPUT];
    int flip = call->inputs[0]->dtype == LNR_INT8 ? 128 : 0;
    return (lnr_coding){0, (zero ? *(const uint8_t *)zero->data : 0) ^ flip, (uint8_t)flip};
}

bool lnr_has_constant_codes(const lnr_node *node) {
    const lnr_value *zeros = lnr_node_input(node, LNR_W_ZERO_INPUT);
    return lnr_node_input(node, 1)->constant && (!zeros || zeros->constant);
}

// Gives `width` elements of an operand that has four bytes for each channel, or for all: where they
// lie if there are so many, and otherwise in `room`.
static const void *read_channels(const lnr_view *operand, int64_t channel, int64_t count,
                                 int64_t width, const void *absent, void *room) {
    const bool is_one = !operand || (operand->rank ? operand->shape[operand->rank - 1] : 1) == 1;
    const uint32_t *from = operand ? operand->data : absent;
    if (!is_one && count == width) {
        return from + channel;
    }
    for (int64_t i = 0; i < width; i++) {
        memcpy((uint32_t *)room + i, from + (is_one || i >= count ? 0 : channel + i), sizeof *from);
    }
    return room;
}

void lnr_byte_columns_begin(lnr_byte_columns *columns, const lnr_call *call, lnr_byte_panel panel,
                            int64_t channel, int64_t count) {
    const lnr_view *const *inputs = call->inputs;
    const int64_t width = lnr_round_up(count, lnr_ukernels_of(call)->lanes);
    const int32_t *offsets = read_channels(inputs[LNR_OFFSETS_INPUT], channel, count, width,
                                           &(int32_t){0}, columns->start);
    columns->scales = read_channels(inputs[LNR_SCALES_INPUT], channel, count, width, &(float){1},
                                    columns->own_scales);
    columns->bias = read_channels(inputs[LNR_BIAS_INPUT], channel, count, width, &(float){-0.0F},
                                  columns->own_bias);
    const uint32_t zero =
        (uint32_t)(lnr_byte_input_coding(call).zero_point - lnr_narrow_of(call)->dot_offset);
    for (int64_t i = 0; (zero || offsets != columns->start) && i < width; i++) {
        columns->start[i] = (int32_t)((uint32_t)offsets[i] - zero * (uint32_t)panel.totals[i]);
    }
    columns->strip = (lnr_byte_strip){.columns = count,
                                      .b = panel.codes,
                                      .b_width = panel.zeros - panel.totals,
                                      .mild_steps = *panel.mild_steps,
                                      .spares = *panel.spares,
                                      .start = columns->start,
                                      .b_zeros = panel.zeros,
                                      .sums = columns->sums};
}

void lnr_byte_columns_finish(const lnr_byte_columns *columns, const lnr_call *call,
                             const lnr_byte_epilogue *epilogue, int64_t offset) {
    const lnr_view *y = call->outputs[0], *residual = call->inputs[LNR_RESIDUAL_INPUT];
    const bool are_codes = y->dtype == LNR_UINT8 || y->dtype == LNR_INT8;
    offset *= are_codes ? 1 : 4;
    lnr_rescaling r = epilogue->rescaling;
    r.rows = columns->strip.rows;
    r.columns = columns->strip.columns;
    r.sums = columns->sums;
    r.scales = columns->scales;
    r.bias = columns->bias;
    r.residual = residual ? (const char *)residual->data + offset : NULL;
    r.y = (char *)y->data + offset;
    if (y->dtype != LNR_INT32) {
        (are_codes ? lnr_narrow_of(call)->sums_to_codes : lnr_narrow_of(call)->sums_to_floats)(&r);
        return;
    }
    for (int64_t row = 0; row < r.rows; row++) {
        memcpy((int32_t *)r.y + row * r.stride, r.sums + row * lnr_ukernels_of(call)->panel_width,
               (size_t)r.columns * sizeof(int32_t));
    }
}

void lnr_byte_activate(const lnr_call *call, const lnr_byte_epilogue *epilogue, int64_t offset,
                       int64_t rows, int64_t columns) {
    if (epilogue->floats.has_activation) {
        lnr_epilogue_activate(lnr_ukernels_of(call), &epilogue->floats,
                              (float *)call->outputs[0]->data + offset, rows, columns,
                              epilogue->rescaling.stride);
    }
}
