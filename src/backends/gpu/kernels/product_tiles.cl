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
    PADDING = 4, // After each row of a strip, to spread a column over the memory's banks.
    A_PITCH = (ROWS + PADDING) / 4,
    B_PITCH = (COLUMNS + PADDING) / 4,
};

// A quad that a work-item fetches of every strip, as it is in the first.
typedef struct slot {
    int at, staged_at; // In the matrix, and in the strip.
    int depth, lines;  // How much of the part there is from here on. Beside it, the depth is 0.
    spot corner;
} slot;

// A strip is DEPTH rows of `width` elements. Neighbouring work-items take quads that are neighbours
// in global memory.
FUNCTION slot slot_of(const product_sizes *s, const part *p, const matrix_layout *layout, int turn,
                      int width, int first_line, int lines) {
    uint index = turn * GROUP + LOCAL_ID;
    uint k = layout->by_columns ? index % (DEPTH / 4) * 4 : index / (width / 4);
    uint line = layout->by_columns ? index / (DEPTH / 4) : index % (width / 4) * 4;
    slot found;
    found.at = (p->begin + k) * layout->row_stride + (first_line + line) * layout->column_stride;
    found.staged_at = k * (width + PADDING) + line;
    found.lines = lines - first_line - (int)line;
    found.depth = found.lines > 0 ? p->end - p->begin - (int)k : 0;
    found.corner = corner_of(&s->window, first_line + line);
    return found;
}

FUNCTION quad fetch_slot(GLOBAL const real *matrix, const matrix_layout *layout, slot from, int k) {
    if (k >= from.depth) {
        return NO_QUAD;
    }
    return read_quad(matrix + (from.at + k * layout->row_stride), quad_stride(layout),
                     layout->by_columns ? from.depth - k : from.lines, layout->aligned);
}

// Without `volatile`, nvcc finds a store that the two ways share, and breaks up the wide one.
FUNCTION void stage(LOCAL float *first, int width, int by_columns, float4 values) {
    if (by_columns) {
        LOCAL volatile float *column = first;
        column[0] = values.x;
        column[width + PADDING] = values.y;
        column[2 * (width + PADDING)] = values.z;
        column[3 * (width + PADDING)] = values.w;
    } else {
        *(LOCAL float4 *)first = values;
    }
}

// A work-item's share of the strips, and the quads that are on their way.
typedef struct cargo {
    slot a_slots[A_QUADS], b_slots[B_QUADS];
    quad a[A_QUADS], b[B_QUADS];
} cargo;

FUNCTION void find_slots(const product_sizes *s, const part *p, cargo *c) {
#pragma unroll
    for (int i = 0; i < A_QUADS; i++) {
        c->a_slots[i] = slot_of(s, p, &s->a, i, ROWS, p->row, s->rows);
    }
#pragma unroll
    for (int i = 0; i < B_QUADS; i++) {
        c->b_slots[i] = slot_of(s, p, &s->b, i, COLUMNS, p->column, s->columns);
    }
}

// `k` counts from the start of the part.
FUNCTION void fetch_strips(const product_sizes *s, const part *p, int k, cargo *c) {
#pragma unroll
    for (int i = 0; i < A_QUADS; i++) {
        slot from = c->a_slots[i];
        c->a[i] = s->gathers ? gather(s, p, from.corner, p->end - from.depth + k)
                             : fetch_slot(p->a, &s->a, from, k);
    }
#pragma unroll
    for (int i = 0; i < B_QUADS; i++) {
        c->b[i] = fetch_slot(p->b, &s->b, c->b_slots[i], k);
    }
}

FUNCTION void stage_strips(const product_sizes *s, const cargo *c, LOCAL float *a, LOCAL float *b) {
#pragma unroll
    for (int i = 0; i < A_QUADS; i++) {
        stage(a + c->a_slots[i].staged_at, ROWS, s->a.by_columns, widen(c->a[i]));
    }
#pragma unroll
    for (int i = 0; i < B_QUADS; i++) {
        stage(b + c->b_slots[i].staged_at, COLUMNS, s->b.by_columns, widen(c->b[i]));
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

// Where registers allow, each strip is summed by itself, which keeps more digits.
FUNCTION void add_strips(LOCAL const float4 *a, LOCAL const float4 *b, square *sums) {
    if (SPREAD > 1) {
        multiply_strips(a, b, sums);
        return;
    }
    square own[SPREAD * SPREAD] = {empty_square()};
    multiply_strips(a, b, own);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        sums->rows[i] += own->rows[i];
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

    cargo next;
    find_slots(&sizes, &p, &next);
    square squares[SPREAD * SPREAD];
#pragma unroll
    for (int i = 0; i < SPREAD * SPREAD; i++) {
        squares[i] = empty_square();
    }

    // The first turn only fetches, and the last fetches nothing but zeros.
    for (int k = 0, side = 0; k - DEPTH < p.end - p.begin; k += DEPTH, side ^= 1) {
        fetch_strips(&sizes, &p, k, &next);
        if (k > 0) {
            add_strips(a_strips[side ^ 1] + down, b_strips[side ^ 1] + across, squares);
        }
        stage_strips(&sizes, &next, (LOCAL float *)a_strips[side], (LOCAL float *)b_strips[side]);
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
