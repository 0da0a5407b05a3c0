// Pools, with a work-item for each pack of channels at each position of the output. A window that
// lies wholly in the padding has the lowest maximum and no mean.
//
// Variants: f32 f16
// Variants: narrow wide

#include "divisor.cl"
#include "pack.cl"
#include "pool.h"

// The taps along one axis that fall in the input, and how many fall in it or its padding.
typedef struct taps {
    int first, count, padded_count;
} taps;

FUNCTION int taps_within(pool_axis axis, long distance) {
    if (distance > (axis.taps - 1) * axis.dilation) {
        return axis.taps;
    }
    return distance <= 0        ? 0
           : axis.dilation == 1 ? (int)distance
                                : (int)(distance - 1) / axis.dilation + 1;
}

FUNCTION taps clip_window(pool_axis axis, int position) {
    long start = (long)position * axis.stride - axis.pad_begin;
    int skipped = taps_within(axis, -start);
    taps inside = {(int)(start + (long)skipped * axis.dilation),
                   taps_within(axis, axis.input - start) - skipped,
                   taps_within(axis, (long)axis.input + axis.pad_end - start)};
    return inside;
}

// The first NaN, or else the first of the largest, is the maximum. Returns whether `x` is a new
// one.
FUNCTION bool add_tap(pool_sizes sizes, float *all, float x) {
    if (sizes.kind == POOL_LARGEST) {
        bool beats = !(x <= *all) && !isnan(*all);
        *all = beats ? x : *all;
        return beats;
    }
    *all += sizes.kind == POOL_MEAN ? x : sizes.power == 2.0f ? x * x : pow(fabs(x), sizes.power);
    return false;
}

FUNCTION int column_major(pool_sizes sizes, int pixel) {
    int width = sizes.width.input, height = sizes.height.input, depth = sizes.depth.input;
    int row = pixel / width, plane = row / height;
    return ((plane / depth * width + pixel % width) * height + row % height) * depth +
           plane % depth;
}

// Only a tensor with its channels first has `indices`.
KERNEL(pool, POOL_GROUP)(BUFFER(x), BUFFER(y), BUFFER(indices), pool_sizes sizes) {
    OPEN(const real, x);
    OPEN(real, y);
    OPEN(long, indices);
    uint at = ((uint)GROUP_ID * POOL_GROUP + LOCAL_ID) * PACK;
    if (at >= (uint)sizes.count) {
        return;
    }
    int image = at, channel = take_remainder(&image, sizes.channels);
    taps along = clip_window(sizes.width, take_remainder(&image, sizes.width.output));
    taps down = clip_window(sizes.height, take_remainder(&image, sizes.height.output));
    taps deep = clip_window(sizes.depth, take_remainder(&image, sizes.depth.output));

    pack all = pack_of(sizes.kind == POOL_LARGEST ? -INFINITY : 0.0f);
    int best = -1;
    for (int i = 0; i < deep.count; i++) {
        int x_plane = image * sizes.depth.input + deep.first + i * sizes.depth.dilation;
        for (int j = 0; j < down.count; j++) {
            int x_row = x_plane * sizes.height.input + down.first + j * sizes.height.dilation;
            for (int k = 0; k < along.count; k++) {
                int x_pixel = x_row * sizes.width.input + along.first + k * sizes.width.dilation;
                pack tap = load_pack(x, x_pixel * sizes.channels.value + channel);
                EACH_LANE (lane) {
                    bool beats = add_tap(sizes, &all.lanes[lane], tap.lanes[lane]);
                    best = beats || best < 0 ? x_pixel : best;
                }
            }
        }
    }

    int count = sizes.counts_padding ? deep.padded_count * down.padded_count * along.padded_count
                                     : deep.count * down.count * along.count;
    EACH_LANE (lane) {
        if (sizes.kind == POOL_MEAN) {
            all.lanes[lane] /= (float)count;
        } else if (sizes.kind == POOL_NORM) {
            all.lanes[lane] = pow(all.lanes[lane], 1.0f / sizes.power);
        }
    }
    store_pack(y, at, all);
    if (PACK == 1 && indices) {
        indices[at] = sizes.is_column_major && best >= 0 ? column_major(sizes, best) : best;
    }
}
