// Copies an array into a frame, or blanks a triangle of it.

#include "pad.h"
#include "units.cl"

// Which of the kept positions stands in for one outside them.
FUNCTION int stand_in(int mode, int position, int kept) {
    if (mode == PAD_EDGE || kept == 1) {
        return clamp(position, 0, kept - 1);
    }
    if (mode == PAD_WRAP) {
        int phase = position % kept;
        return phase < 0 ? phase + kept : phase;
    }
    uint period = 2 * (uint)(kept - 1), phase = (uint)abs(position) % period;
    return (int)min(phase, period - phase);
}

KERNEL(pad, MOVE_GROUP)(BUFFER(x), BUFFER(filler), BUFFER(y), pad_sizes sizes) {
    OPEN(const char, x);
    OPEN(const char, filler);
    OPEN(char, y);
    int i = GROUP_ID * MOVE_GROUP + LOCAL_ID;
    if (i >= sizes.count) {
        return;
    }
    int index = i, source = 0;
    for (int axis = 0; axis < sizes.rank; axis++) {
        pad_axis along = sizes.axes[axis];
        int position = take_remainder(&index, along.output) - along.margin;
        if (position < 0 || position >= along.kept) {
            if (sizes.mode == PAD_CONSTANT) {
                source = -1;
                break;
            }
            position = stand_in(sizes.mode, position, along.kept);
        }
        source += (along.first + position) * along.stride;
    }
    store_unit(y, i, sizes.width,
               source >= 0           ? load_unit(x, source, sizes.width)
               : sizes.constant_size ? load_repeated(filler, sizes.constant_size)
                                     : unit_of(0, 0));
}

KERNEL(triangle, MOVE_GROUP)(BUFFER(x), BUFFER(diagonal), BUFFER(y), triangle_sizes sizes) {
    OPEN(const char, x);
    OPEN(const long, diagonal);
    OPEN(char, y);
    int i = GROUP_ID * MOVE_GROUP + LOCAL_ID;
    if (i < sizes.count) {
        int index = i, column = take_remainder(&index, sizes.columns),
            row = take_remainder(&index, sizes.rows);
        long k = sizes.has_diagonal ? *diagonal : 0;
        bool is_kept = sizes.upper ? column - row >= k : column - row <= k;
        store_unit(y, i, sizes.width, is_kept ? load_unit(x, i, sizes.width) : unit_of(0, 0));
    }
}
