// A product in tiles, for GPUs. A group stages strips of A and B in its own memory, and each
// work-item keeps squares of sums in registers. The next strips are on their way while these are
// multiplied.
//
// Variants: f32 f16
// Variants: tile128x128 tile64x64 tile64x32

#include "product.cl"

// A work-item has SPREAD by SPREAD squares, which are evenly spaced over the tile.
#if defined(VARIANT_tile128x128)
enum { ROWS = 128, COLUMNS = 128, DEPTH = 8, SPREAD = 2, RESIDENT = 2 };
#elif defined(VARIANT_tile64x64)
enum { ROWS = 64, COLUMNS = 64, DEPTH = 16, SPREAD = 1, RESIDENT = 3 };
#else
enum { ROWS = 64, COLUMNS = 32, DEPTH = 16, SPREAD = 1, RESIDENT = 4 };
#endif

enum {
    DOWN = ROWS / 4 / SPREAD, // The work-items,
    ACROSS = COLUMNS / 4 / SPREAD,
    GROUP = DOWN * ACROSS,
    A_QUADS = ROWS * DEPTH / 4 / GROUP, // and what each fetches of a strip.
    B_QUADS = COLUMNS * DEPTH / 4 / GROUP,
    A_PITCH = ROWS / 4 + 1, // The extra quad spreads a column over the memory's banks.
    B_PITCH = COLUMNS / 4 + 1,
};

// Where a quad is in a strip, which is DEPTH rows of `width` elements.
typedef struct slot {
    int k, line;
} slot;

// Neighbouring work-items take quads that are neighbours in global memory.
FUNCTION slot slot_of(int turn, int width, int by_columns) {
    uint index = turn * GROUP + LOCAL_ID;
    slot found;
    found.k = by_columns ? index % (DEPTH / 4) * 4 : index / (width / 4);
    found.line = by_columns ? index / (DEPTH / 4) : index % (width / 4) * 4;
    return found;
}

FUNCTION void stage(LOCAL float4 *strip, int pitch, slot at, int by_columns, float4 values) {
    LOCAL float *first = (LOCAL float *)(strip + at.k * pitch) + at.line;
    if (by_columns) {
        first[0] = values.x;
        first[4 * pitch] = values.y;
        first[8 * pitch] = values.z;
        first[12 * pitch] = values.w;
    } else {
        *(LOCAL float4 *)first = values;
    }
}

// A work-item's share of the strips that are on their way.
typedef struct cargo {
    quad a[A_QUADS], b[B_QUADS];
} cargo;

FUNCTION cargo fetch_strips(const product_sizes *s, const part *p, const spot *corners, int k) {
    cargo next;
#pragma unroll
    for (int i = 0; i < A_QUADS; i++) {
        slot at = slot_of(i, ROWS, s->a.by_columns);
        next.a[i] = fetch_a(s, p, k + at.k, p->row + at.line, corners[i]);
    }
#pragma unroll
    for (int i = 0; i < B_QUADS; i++) {
        slot at = slot_of(i, COLUMNS, s->b.by_columns);
        next.b[i] = fetch(p->b, &s->b, k + at.k, p->column + at.line, p->end, s->columns);
    }
    return next;
}

FUNCTION void stage_strips(const product_sizes *s, cargo next, LOCAL float4 *a, LOCAL float4 *b) {
#pragma unroll
    for (int i = 0; i < A_QUADS; i++) {
        stage(a, A_PITCH, slot_of(i, ROWS, s->a.by_columns), s->a.by_columns, widen(next.a[i]));
    }
#pragma unroll
    for (int i = 0; i < B_QUADS; i++) {
        stage(b, B_PITCH, slot_of(i, COLUMNS, s->b.by_columns), s->b.by_columns, widen(next.b[i]));
    }
}

FUNCTION void multiply_strips(LOCAL const float4 *a, LOCAL const float4 *b, square *sums) {
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
#pragma unroll
        for (int i = 0; i < SPREAD * SPREAD; i++) {
            float4 left = a[k * A_PITCH + i / SPREAD * DOWN];
            float4 right = b[k * B_PITCH + i % SPREAD * ACROSS];
            sums[i].rows[0] += right * left.x;
            sums[i].rows[1] += right * left.y;
            sums[i].rows[2] += right * left.z;
            sums[i].rows[3] += right * left.w;
        }
    }
}

RESIDENT_KERNEL(multiply, GROUP, RESIDENT)(PRODUCT_ARGUMENTS) {
    SHARED float4 a_strips[2][DEPTH * A_PITCH];
    SHARED float4 b_strips[2][DEPTH * B_PITCH];
    OPEN_PART(p);
    go_to_tile(&sizes, &p, ROWS, COLUMNS);

    // Each 32 work-items form a patch of 4 by 8, which reads the fewest distinct quads.
    uint id = LOCAL_ID;
    int down = id / (4 * ACROSS) * 4 + id / 8 % 4, across = id / 32 % (ACROSS / 8) * 8 + id % 8;

    spot corners[A_QUADS];
#pragma unroll
    for (int i = 0; i < A_QUADS; i++) {
        corners[i] = corner_of(&sizes.window, p.row + slot_of(i, ROWS, true).line);
    }
    square squares[SPREAD * SPREAD];
#pragma unroll
    for (int i = 0; i < SPREAD * SPREAD; i++) {
        squares[i] = empty_square();
    }

    // The first turn only fetches, and the last fetches nothing but zeros.
    for (int k = p.begin, side = 0; k - DEPTH < p.end; k += DEPTH, side ^= 1) {
        cargo next = fetch_strips(&sizes, &p, corners, k);
        if (k > p.begin) {
            multiply_strips(a_strips[side ^ 1] + down, b_strips[side ^ 1] + across, squares);
        }
        stage_strips(&sizes, next, a_strips[side], b_strips[side]);
        BARRIER();
    }

#pragma unroll 1
    for (int i = 0; i < SPREAD * SPREAD; i++) {
        deliver(&sizes, &p, 4 * (down + i / SPREAD * DOWN), 4 * (across + i % SPREAD * ACROSS),
                squares[0]);
#pragma unroll
        for (int j = 1; j < SPREAD * SPREAD; j++) {
            squares[j - 1] = squares[j];
        }
    }
}
