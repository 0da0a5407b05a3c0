// Reference kernels that search their input: TopK, NonMaxSuppression and NonZero.

#include "backends/reference/families.h"
#include "backends/reference/number.h"
#include "backends/suppression.h"
#include "base/memory.h"

// TopK --------------------------------------------------------------------------------------------

static lnr_status *run_top_k(const lnr_call *call) {
    int last = call->inputs[0]->rank - 1;
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), last + 1);
    lnr_view x = lnr_view_move_axis(call->inputs[0], axis, last);
    lnr_view y = lnr_view_move_axis(call->outputs[0], axis, last);
    int64_t *indices = call->outputs[1] ? call->outputs[1]->data : NULL;
    int64_t length = x.shape[last], size = (int64_t)lnr_dtype_size(x.dtype);
    uint64_t flip = lnr_node_int(call->node, "largest") ? UINT64_MAX : 0;
    lnr_ranked *items = lnr_allocate_zeroed(2 * (size_t)length, sizeof *items);
    if (!items) {
        return lnr_out_of_memory();
    }
    for (int64_t line = 0; line < lnr_view_span(&x, 0, last); line++) {
        const char *from = (const char *)x.data + lnr_view_offset(&x, last, line) * size;
        for (int64_t i = 0; i < length; i++) {
            items[i] = (lnr_ranked){lnr_rank_key(x.dtype, from, i * x.strides[last]) ^ flip, i};
        }
        lnr_rank(items, items + length, length);
        int64_t to = lnr_view_offset(&y, last, line);
        for (int64_t i = 0; i < y.shape[last]; i++, to += y.strides[last]) {
            memcpy((char *)y.data + to * size, from + items[i].index * x.strides[last] * size,
                   (size_t)size);
            if (indices) {
                indices[to] = items[i].index;
            }
        }
    }
    lnr_free(items);
    return NULL;
}

// NonMaxSuppression -------------------------------------------------------------------------------

static lnr_status *compare_all_pairs(lnr_contest *contest) {
    lnr_ranked *candidates = contest->candidates;
    int64_t kept = 0;
    for (int64_t i = 0; i < contest->count && kept < contest->limit; i++) {
        lnr_box box = contest->boxes[candidates[i].index];
        bool suppressed = false;
        for (int64_t j = 0; j < kept && !suppressed; j++) {
            suppressed =
                lnr_box_suppresses(contest->boxes[candidates[j].index], box, contest->threshold);
        }
        if (!suppressed) {
            candidates[kept++] = candidates[i];
        }
    }
    contest->count = kept;
    return NULL;
}

static lnr_status *run_suppression(const lnr_call *call) {
    return lnr_suppress(call, compare_all_pairs);
}

// NonZero -----------------------------------------------------------------------------------------

static bool is_set(const lnr_view *x, int64_t index) {
    if (x->dtype == LNR_STRING) {
        return ((const lnr_string *)x->data)[index].size > 0;
    }
    lnr_parts parts = lnr_parts_of(x->dtype);
    bool any = false;
    for (int part = 0; part < parts.count; part++) {
        any |= lnr_load_float(parts.dtype, x->data, index * parts.count + part) != 0;
    }
    return any;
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
    {"TopK", LNR_ANY_DTYPE, run_top_k},
    {"NonMaxSuppression", LNR_ANY_DTYPE, run_suppression},
    {"NonZero", LNR_ANY_DTYPE, run_non_zero},
    {0},
};
