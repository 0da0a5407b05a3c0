// Brings operands of any rank to the few axes that a library's calls take.

#include "common.h"

static int64_t product(const int64_t *sizes, int first, int end) {
    int64_t count = 1;
    for (int axis = first; axis < end; axis++) {
        count *= sizes[axis];
    }
    return count;
}

int64_t span(const lnr_operand *operand, int first, int end) {
    return product(operand->shape, first, end);
}

int64_t count_of(shape whole) {
    return product(whole.sizes, 0, whole.rank);
}

shape shape_of(const lnr_operand *operand) {
    shape whole = {operand->rank};
    for (int axis = 0; axis < operand->rank; axis++) {
        whole.sizes[axis] = operand->shape[axis];
    }
    return whole;
}

shape align(shape whole, int rank) {
    shape aligned = {rank};
    for (int axis = 0, added = rank - whole.rank; axis < rank; axis++) {
        aligned.sizes[axis] = axis < added ? 1 : whole.sizes[axis - added];
    }
    return aligned;
}

shape cut(shape whole, int first, int end) {
    end = end < whole.rank ? end : whole.rank;
    return SHAPE(product(whole.sizes, 0, first), product(whole.sizes, first, end),
                 product(whole.sizes, end, whole.rank));
}

// Two axes merge if each shape is stretched along both or along neither.
void collapse(shape *all, int count) {
    int rank = all[0].rank ? all[0].rank : 1, kept = 0;
    for (int i = 0; i < count; i++) {
        all[i] = align(all[i], rank);
    }
    for (int axis = 0; axis < rank; axis++) {
        if (all[0].sizes[axis] == 1) {
            continue;
        }
        bool merges = kept > 0;
        for (int i = 1; merges && i < count; i++) {
            merges = (all[i].sizes[kept - 1] == 1) == (all[i].sizes[axis] == 1);
        }
        kept += !merges;
        for (int i = 0; i < count; i++) {
            all[i].sizes[kept - 1] = all[i].sizes[axis] * (merges ? all[i].sizes[kept - 1] : 1);
        }
    }
    for (int i = 0; i < count; i++) {
        all[i].rank = kept ? kept : 1;
    }
}

lnr_window_axis trim_padding(lnr_window_axis axis) {
    int64_t reach = (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
    int64_t beyond = reach - axis.pad_begin - axis.input;
    axis.pad_end = beyond > 0 ? beyond : 0;
    return axis;
}
