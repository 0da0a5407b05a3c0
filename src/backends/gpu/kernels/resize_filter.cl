// Resize's linear and cubic modes, along two axes at once.
//
// Variants: f32 f16

#include "resize.h"
#include "units.cl"

FUNCTION float4 all_four(float value) {
    return make_float4(value, value, value, value);
}

// A weight of zero must not turn an infinite neighbour into NaN, so its tap is left out.
FUNCTION float4 filter_row(const GLOBAL real *row, const GLOBAL resize_tap *taps,
                           const filter_sizes *sizes) {
    float4 sum = all_four(0);
    for (int t = 0; t < sizes->columns.taps; t++) {
        resize_tap tap = taps[t];
        int at = tap.position * sizes->columns.stride;
        if (tap.position < 0) {
            sum = all_four(sizes->outside);
        } else if (tap.weight != 0) {
            sum += tap.weight * (sizes->is_wide ? load4(row, at) : all_four(load(row, at)));
        }
    }
    return sum;
}

KERNEL(resize_filter, MOVE_GROUP)(BUFFER(x), BUFFER(table), BUFFER(y), filter_sizes sizes) {
    OPEN(const real, x);
    OPEN(const resize_tap, table);
    OPEN(real, y);
    int i = GROUP_ID * MOVE_GROUP + LOCAL_ID;
    if (i >= sizes.count) {
        return;
    }
    int index = i;
    x += take_remainder(&index, sizes.inner) * (sizes.is_wide ? 4 : 1);
    int across =
        sizes.columns.first_tap + take_remainder(&index, sizes.columns.output) * sizes.columns.taps;
    x += take_remainder(&index, sizes.middle.output) * sizes.middle.stride;
    int down = sizes.rows.first_tap + take_remainder(&index, sizes.rows.output) * sizes.rows.taps;
    x += index * sizes.outer_stride;

    float4 sum = sizes.rows.taps ? all_four(0) : filter_row(x, table + across, &sizes);
    for (int t = 0; t < sizes.rows.taps; t++) {
        resize_tap tap = table[down + t];
        if (tap.position < 0 || table[across].position < 0) {
            sum = all_four(sizes.outside);
        } else if (tap.weight != 0) {
            const GLOBAL real *row = x + tap.position * sizes.rows.stride;
            sum += tap.weight * filter_row(row, table + across, &sizes);
        }
    }
    if (sizes.is_wide) {
        store4(y, 4 * i, sum);
    } else {
        store(y, i, sum.x);
    }
}
