// The epilogue of a product by itself: on the total of the parts of its depth, or if there are no
// sums, on what y already holds.
//
// Variants: f32 f16

#include "product.cl"

KERNEL(finish_product, FINISH_GROUP)(PRODUCT_ARGUMENTS) {
    OPEN_PART(p);
    const epilogue_settings *e = &sizes.epilogue;
    int item = GROUP_ID * FINISH_GROUP + LOCAL_ID, quads = (sizes.columns - 1) / 4 + 1;
    int line = item / quads, column = item % quads * 4, columns = sizes.columns - column;
    if (line >= sizes.batches * sizes.rows) {
        return;
    }
    go_to_batch(&sizes, &p, line / sizes.rows);
    destination to = moved(e, p.to, line % sizes.rows, column);

    square total = empty_square();
    if (sums) {
#pragma unroll 4
        for (int split = 0; split < sizes.splits; split++) {
            total.rows[0] += read_floats(sums + (split * count_of_results(&sizes) + to.y_at),
                                         columns, e->y.aligned);
        }
    } else {
        total.rows[0] = widen(read_quad(y + to.y_at, 1, columns, e->y.aligned));
    }
    finish(e, to, 1, columns, total);
}
