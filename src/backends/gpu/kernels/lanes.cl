// How a work-item of a chain finds, reads and writes its LANES neighbours in a row of the output.
//
// Every index into an array is a constant once the loops are unrolled, so the arrays are registers.

#include "bits.cl"
#include "words.cl"

#define CHAIN_KERNEL(name)                                                                         \
    KERNEL(name, CHAIN_GROUP)                                                                      \
    (BUFFER(y), BUFFER(x0), BUFFER(x1), BUFFER(x2), BUFFER(x3), BUFFER(x4), BUFFER(x5),            \
     BUFFER(x6), BUFFER(x7), BUFFER(faults), chain_arguments arguments)

#define EACH_LANE(i) _Pragma("unroll") for (int i = 0; i < LANES; i++)

typedef struct lanes {
    word at[LANES];
} lanes;

// Finding -----------------------------------------------------------------------------------------

typedef struct place {
    uint row;
    int column;
    int count; // Of the lanes that are within the row, or 0 for a work-item past the last.
} place;

FUNCTION place find_place(const chain_layout *layout, int rank) {
    uint item = (uint)GROUP_ID * CHAIN_GROUP + (uint)LOCAL_ID;
    place here = {0, 0, 0};
    if (item < (uint)layout->items) {
        here.row = rank == 1 ? 0 : item / (uint)layout->row_items;
        here.column = (int)(item - here.row * (uint)layout->row_items) * LANES;
        here.count = min(layout->sizes[0] - here.column, LANES);
    }
    return here;
}

// The offset of the start of a row in an input.
FUNCTION int find_row(const chain_layout *layout, int rank, int input, uint row) {
    int offset = 0;
    for (int axis = 1; axis < rank - 1; axis++) {
        uint outer = row / (uint)layout->sizes[axis];
        offset += (int)(row - outer * (uint)layout->sizes[axis]) * layout->strides[input][axis];
        row = outer;
    }
    return offset + (int)row * layout->strides[input][rank - 1];
}

// Reading -----------------------------------------------------------------------------------------

FUNCTION word read_one(const GLOBAL char *x, int size, int index) {
    return size == 8 ? ((const GLOBAL word *)x)[index] : load_bits(x, index, size);
}

FUNCTION lanes read_packed(const GLOBAL char *x, int size) {
    uint parts[2 * LANES];
    if (size * LANES == 4) {
        parts[0] = *(const GLOBAL uint *)x;
    } else if (size * LANES == 8) {
        uint2 two = *(const GLOBAL uint2 *)x;
        parts[0] = two.x, parts[1] = two.y;
    }
#pragma unroll
    for (int i = 0; i < LANES / 2; i++) {
        if (i < size * LANES / 16) {
            uint4 four = ((const GLOBAL uint4 *)x)[i];
            parts[4 * i] = four.x, parts[4 * i + 1] = four.y;
            parts[4 * i + 2] = four.z, parts[4 * i + 3] = four.w;
        }
    }
    lanes bits;
    EACH_LANE (i) {
        bits.at[i] = size == 8 ? (word)(parts[2 * i] | (ulong)parts[2 * i + 1] << 32)
                               : parts[i * size / 4] >> (i * size % 4 * 8);
    }
    return bits;
}

// Lanes past the end of the row repeat its last element, so that they raise no fault of their own.
FUNCTION lanes read_sized(const GLOBAL char *x, int size, int row, int stride, bool packed,
                          place here) {
    if (packed && here.count == LANES) {
        return read_packed(x + (long)(row + here.column) * size, size);
    }
    lanes bits;
    EACH_LANE (i) {
        bits.at[i] = read_one(x, size, row + (here.column + min(i, here.count - 1)) * stride);
    }
    return bits;
}

// The switch makes the size a constant, also in the interpreter.
FUNCTION lanes read_lanes(const GLOBAL char *x, int type, int row, int stride, bool packed,
                          place here) {
    lanes values;
    switch (TYPE_SIZE(type)) {
    case 1:
        values = read_sized(x, 1, row, stride, packed, here);
        break;
    case 2:
        values = read_sized(x, 2, row, stride, packed, here);
        break;
    case 4:
        values = read_sized(x, 4, row, stride, packed, here);
        break;
    default:
        values = read_sized(x, sizeof(word), row, stride, packed, here);
    }
    EACH_LANE (i) {
        values.at[i] = decoded(type, values.at[i]);
    }
    return values;
}

// Writing -----------------------------------------------------------------------------------------

FUNCTION void write_one(GLOBAL char *y, int size, int index, word bits) {
    if (size == 8) {
        ((GLOBAL word *)y)[index] = bits;
    } else {
        store_bits(y, index, size, (uint)bits);
    }
}

FUNCTION void write_packed(GLOBAL char *y, int size, lanes bits) {
    uint parts[2 * LANES] = {0};
    EACH_LANE (i) {
        uint mask = size < 4 ? (1u << 8 * size) - 1 : UINT_MAX;
        parts[i * size / 4] |= ((uint)bits.at[i] & mask) << (i * size % 4 * 8);
        if (size == 8) {
            parts[2 * i + 1] = (uint)((ulong)bits.at[i] >> 32);
        }
    }
    if (size * LANES == 4) {
        *(GLOBAL uint *)y = parts[0];
    } else if (size * LANES == 8) {
        uint2 two = {parts[0], parts[1]};
        *(GLOBAL uint2 *)y = two;
    }
#pragma unroll
    for (int i = 0; i < LANES / 2; i++) {
        if (i < size * LANES / 16) {
            uint4 four = {parts[4 * i], parts[4 * i + 1], parts[4 * i + 2], parts[4 * i + 3]};
            ((GLOBAL uint4 *)y)[i] = four;
        }
    }
}

FUNCTION void write_sized(GLOBAL char *y, int size, int start, bool packed, int count, lanes bits) {
    if (packed && count == LANES) {
        write_packed(y + (long)start * size, size, bits);
        return;
    }
    EACH_LANE (i) {
        if (i < count) {
            write_one(y, size, start + i, bits.at[i]);
        }
    }
}

FUNCTION void write_lanes(GLOBAL char *y, int type, int row_size, bool packed, place here,
                          lanes values) {
    EACH_LANE (i) {
        values.at[i] = encoded(type, values.at[i]);
    }
    int start = (int)here.row * row_size + here.column;
    switch (TYPE_SIZE(type)) {
    case 1:
        write_sized(y, 1, start, packed, here.count, values);
        break;
    case 2:
        write_sized(y, 2, start, packed, here.count, values);
        break;
    case 4:
        write_sized(y, 4, start, packed, here.count, values);
        break;
    default:
        write_sized(y, sizeof(word), start, packed, here.count, values);
    }
}
