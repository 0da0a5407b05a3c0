// Makes arrays from a few numbers.

#include "generate.h"
#include "units.cl"

KERNEL(fill, MOVE_GROUP)(BUFFER(y), fill_sizes sizes) {
    OPEN(char, y);
    int i = GROUP_ID * MOVE_GROUP + LOCAL_ID;
    if (i < sizes.count) {
        store_unit(y, i, sizes.width, unit_of_words(sizes.words));
    }
}

FUNCTION ulong join_halves(const uint *halves) {
    return (ulong)halves[1] << 32 | halves[0];
}

KERNEL(range, MOVE_GROUP)(BUFFER(y), range_sizes sizes) {
    OPEN(char, y);
    int i = GROUP_ID * MOVE_GROUP + LOCAL_ID;
    if (i >= sizes.count) {
        return;
    }
    if (sizes.is_float) {
        float value = fma((float)i, as_float(sizes.delta[0]), as_float(sizes.start[0]));
        store_bits(y, i, sizes.width, sizes.width == 2 ? float_to_half(value) : as_uint(value));
    } else {
        ulong value = join_halves(sizes.start) + (ulong)i * join_halves(sizes.delta);
        store_unit(y, i, sizes.width, unit_of((uint)value, (uint)(value >> 32)));
    }
}
