// Operators that search their input, and whose results are as long as what they find.

#include "backends/reference/families.h"

static bool is_set(const lnr_view *x, int64_t index) {
    return lnr_load_float(x->dtype, x->data, index) != 0;
}

static lnr_status *run_non_zero(const lnr_call *call) {
    const lnr_view *x = call->inputs[0], *y;
    int64_t count = lnr_view_count(x), found = 0;
    for (int64_t i = 0; i < count; i++) {
        found += is_set(x, i);
    }
    LNR_TRY(lnr_call_make(call, 0, 2, (int64_t[]){x->rank, found}, &y));
    int64_t *coordinates = y->data;
    for (int64_t i = 0, column = 0; column < found; i++) {
        if (is_set(x, i)) {
            for (int axis = 0; axis < x->rank; axis++) {
                coordinates[axis * found + column] = i / x->strides[axis] % x->shape[axis];
            }
            column++;
        }
    }
    return NULL;
}

const lnr_kernel lnr_reference_search_kernels[] = {
    {"NonZero", LNR_ANY_DTYPE, run_non_zero},
    {0},
};
