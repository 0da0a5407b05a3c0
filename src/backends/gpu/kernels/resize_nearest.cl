// Resize's nearest mode, which copies elements of any type.

#include "resize.h"
#include "units.cl"

KERNEL(resize_nearest, MOVE_GROUP)(BUFFER(x), BUFFER(table), BUFFER(y), nearest_sizes sizes) {
    OPEN(const char, x);
    OPEN(const resize_tap, table);
    OPEN(char, y);
    int i = GROUP_ID * MOVE_GROUP + LOCAL_ID;
    if (i >= sizes.count) {
        return;
    }
    int index = i, source = 0;
    bool is_outside = false;
    for (int axis = 0; axis < sizes.rank; axis++) {
        resize_axis along = sizes.axes[axis];
        int position = take_remainder(&index, along.output);
        position = along.taps ? table[along.first_tap + position].position : position;
        is_outside |= position < 0;
        source += position * along.stride;
    }
    store_unit(y, i, sizes.width,
               is_outside ? unit_of_words(sizes.outside) : load_unit(x, source, sizes.width));
}
