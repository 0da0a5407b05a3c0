// Copies between arrays of any strides.

#include "copy.h"
#include "units.cl"

// Copies several sources into one target. A group works on one of them.
KERNEL(copy_pieces, MOVE_GROUP)
(BUFFER(to), BUFFER(x0), BUFFER(x1), BUFFER(x2), BUFFER(x3), BUFFER(x4), BUFFER(x5), BUFFER(x6),
 BUFFER(x7), copy_sizes sizes) {
    OPEN(char, to);
    OPEN(const char, x0);
    OPEN(const char, x1);
    OPEN(const char, x2);
    OPEN(const char, x3);
    OPEN(const char, x4);
    OPEN(const char, x5);
    OPEN(const char, x6);
    OPEN(const char, x7);
    int p = sizes.piece_count - 1;
    while (GROUP_ID < sizes.pieces[p].first_group) {
        p--;
    }
    const GLOBAL char *from = p < 4 ? (p < 2 ? (p == 0 ? x0 : x1) : (p == 2 ? x2 : x3))
                                    : (p < 6 ? (p == 4 ? x4 : x5) : (p == 6 ? x6 : x7));
    copy_piece piece = sizes.pieces[p];
    int i = (GROUP_ID - piece.first_group) * MOVE_GROUP + LOCAL_ID;
    if (i < piece.count) {
        int target = piece.offset, source = 0;
        walk(sizes.axes + piece.first_axis, piece.rank, i, &target, &source);
        store_unit(to, target, piece.width, load_unit(from, source, piece.width));
    }
}

// A group turns a tile in local memory, so that both its loads and its stores are of neighbours.
// The units have at most four bytes.
KERNEL(copy_transposed, MOVE_GROUP)(BUFFER(to), BUFFER(from), transpose_sizes sizes) {
    SHARED uint tile[COPY_TILE][COPY_TILE + 1]; // With the odd length, a column spans all banks.
    OPEN(char, to);
    OPEN(const char, from);
    int index = GROUP_ID, target = sizes.offset, source = 0;
    int left = take_remainder(&index, sizes.tiles_across) * COPY_TILE;
    int top = take_remainder(&index, sizes.tiles_down) * COPY_TILE;
    walk(sizes.stack, sizes.rank, index, &target, &source);
    int rows = sizes.down.size.value - top, columns = sizes.across.size.value - left;
    int lane = LOCAL_ID % COPY_TILE, first = LOCAL_ID / COPY_TILE;

#pragma unroll
    for (int step = 0; step < COPY_TILE; step += MOVE_GROUP / COPY_TILE) {
        int row = lane, column = first + step;
        if (row < rows && column < columns) {
            int at =
                (top + row) * sizes.down.strides[1] + (left + column) * sizes.across.strides[1];
            tile[row][column] = load_bits(from, source + at, sizes.width);
        }
    }
    BARRIER();
#pragma unroll
    for (int step = 0; step < COPY_TILE; step += MOVE_GROUP / COPY_TILE) {
        int row = first + step, column = lane;
        if (row < rows && column < columns) {
            int at =
                (top + row) * sizes.down.strides[0] + (left + column) * sizes.across.strides[0];
            store_bits(to, target + at, sizes.width, tile[row][column]);
        }
    }
}
