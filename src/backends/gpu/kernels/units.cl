// Loads and stores units. Their width is an argument and not a variant: all work-items branch
// alike, which costs nothing beside the access, and one program serves every type.

#include "bits.cl"
#include "divisor.cl"
#include "units.h"

// A unit lies in the first bytes of one of these.
typedef uint4 unit;

FUNCTION unit unit_of(uint low, uint high) {
    unit value;
    value.x = value.z = low;
    value.y = value.w = high;
    return value;
}

FUNCTION unit unit_of_words(const uint *words) {
    unit value = unit_of(words[0], words[1]);
    value.z = words[2];
    value.w = words[3];
    return value;
}

FUNCTION unit load_unit(const GLOBAL char *array, int index, int width) {
    if (width == 16) {
        return ((const GLOBAL uint4 *)array)[index];
    }
    if (width == 8) {
        uint2 pair = ((const GLOBAL uint2 *)array)[index];
        return unit_of(pair.x, pair.y);
    }
    uint word = load_bits(array, index, width);
    return unit_of(word, word);
}

FUNCTION void store_unit(GLOBAL char *array, int index, int width, unit value) {
    if (width == 16) {
        ((GLOBAL uint4 *)array)[index] = value;
    } else if (width == 8) {
        ((GLOBAL ulong *)array)[index] = (ulong)value.y << 32 | value.x;
    } else {
        store_bits(array, index, width, value.x);
    }
}

// A unit of any width that is filled with copies of one element.
FUNCTION unit load_repeated(const GLOBAL char *element, int element_size) {
    unit value = load_unit(element, 0, element_size);
    uint word = value.x * (element_size == 1 ? 0x01010101u : 0x00010001u);
    return element_size < 4 ? unit_of(word, word) : value;
}

// Adds to two offsets those of a position in a walk.
FUNCTION void walk(const walk_axis *axes, int rank, int index, int *first, int *second) {
    for (int axis = 0; axis < rank; axis++) {
        int position = take_remainder(&index, axes[axis].size);
        *first += position * axes[axis].strides[0];
        *second += position * axes[axis].strides[1];
    }
}
