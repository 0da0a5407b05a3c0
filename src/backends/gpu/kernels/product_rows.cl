// A product with few rows, as in decoding, whose time goes into reading B. A group takes four rows
// and a few columns, its work-items share out the depth, and each element of B goes straight to a
// register.
//
// Variants: f32 f16

#include "product.cl"

FUNCTION void add_step(const product_sizes *s, const part *p, int k, int column, square *sums) {
    quad a[4], b[4];
    fetch_b_square(s, p, k, column, b);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        a[i] = fetch(p->a, &s->a, k, p->row + i, p->end, s->rows);
    }
    square right = square_of(b, s->b.by_columns);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float4 left = widen(a[i]);
        sums->rows[i] += right.rows[0] * left.x + right.rows[1] * left.y + right.rows[2] * left.z +
                         right.rows[3] * left.w;
    }
}

RESIDENT_KERNEL(multiply, FEW_ROWS_GROUP, 3)(PRODUCT_ARGUMENTS) {
    SHARED float4 shares[4][FEW_ROWS_GROUP + 1];
    OPEN_PART(p);
    int lanes = sizes.lanes, sharers = FEW_ROWS_GROUP / lanes, id = LOCAL_ID;
    go_to_tile(&sizes, &p, 4, 4 * lanes);

    // Neighbouring work-items read neighbouring quads of B.
    int lane = sizes.b.by_columns ? id / sharers : id % lanes;
    int sharer = sizes.b.by_columns ? id % sharers : id / lanes;
    square own = empty_square();
    for (int k = p.begin + 4 * sharer; k < p.end; k += 4 * sharers) {
        add_step(&sizes, &p, k, p.column + 4 * lane, &own);
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        shares[i][sharer * lanes + lane] = own.rows[i];
    }
    BARRIER();

    if (id < 4 * lanes) {
        LOCAL float4 *first = &shares[id / lanes][id % lanes];
        float4 total = *first;
        for (int i = 1; i < sharers; i++) {
            total += first[i * lanes];
        }
        *first = total;
    }
    BARRIER();

    if (id < lanes) {
        square totals = {{shares[0][id], shares[1][id], shares[2][id], shares[3][id]}};
        deliver(&sizes, &p, 0, 4 * id, totals);
    }
}
