// Transposes each of a batch of matrices, to give a convolution's operands the layout that it
// needs. A square passes through the group's memory, so that both sides are read along their rows.
//
// Variants: f32 f16

#include "product.h"

KERNEL(arrange, ARRANGE_GROUP)(BUFFER(x), BUFFER(y), arrange_sizes sizes) {
    SHARED real staged[ARRANGE_SIDE][ARRANGE_SIDE + 1];
    OPEN(const real, x);
    OPEN(real, y);
    int down = (sizes.rows - 1) / ARRANGE_SIDE + 1, across = (sizes.columns - 1) / ARRANGE_SIDE + 1;
    int top = GROUP_ID / across % down * ARRANGE_SIDE, left = GROUP_ID % across * ARRANGE_SIDE;
    int matrix = GROUP_ID / (down * across) * sizes.rows * sizes.columns;
    int lane = LOCAL_ID % ARRANGE_SIDE;

    for (int i = LOCAL_ID / ARRANGE_SIDE; i < ARRANGE_SIDE; i += ARRANGE_GROUP / ARRANGE_SIDE) {
        if (top + i < sizes.rows && left + lane < sizes.columns) {
            staged[i][lane] = x[matrix + (top + i) * sizes.columns + left + lane];
        }
    }
    BARRIER();
    for (int i = LOCAL_ID / ARRANGE_SIDE; i < ARRANGE_SIDE; i += ARRANGE_GROUP / ARRANGE_SIDE) {
        if (top + lane < sizes.rows && left + i < sizes.columns) {
            y[matrix + (left + i) * sizes.rows + top + lane] = staged[lane][i];
        }
    }
}
