// TopK on floats, and NonZero on whatever can be told from zero by its bits.

#include "backends/cpu/lines.h"
#include "backends/ranking.h"

// TopK --------------------------------------------------------------------------------------------
//
// A shortlist takes every element that beats a bar. When it is full it is sorted and cut to k, and
// the last of those is the new bar. That takes linear time, and most of a long line is passed over.

// The elements that are held to the bar at once.
enum { BLOCK = 16 };

// A list this short is sorted by insertion, which costs least if it is done for every newcomer.
enum { SHORT_LIST = 48 };

typedef struct selection {
    lnr_lines lines;
    int64_t k;
    int64_t room; // In a shortlist, which takes a whole block once it has room for one element.
    bool largest;
    int64_t tasks;
} selection;

// NaN is no help here, and is left to the keys.
static bool may_beat(const float *x, float sign, float bar) {
    int any = 0;
    for (int i = 0; i < BLOCK; i++) {
        any |= !(x[i] * sign <= bar);
    }
    return any;
}

// Leaves the best of a line at the start of `list`, in order.
static void select_best(const selection *plan, const float *x, lnr_ranked *list) {
    int64_t length = plan->lines.length, stride = plan->lines.inner, k = plan->k, count = 0;
    int64_t full = k <= SHORT_LIST ? k + 1 : 2 * k;
    float sign = plan->largest ? 1 : -1, bar = NAN;
    uint64_t flip = plan->largest ? UINT32_MAX : 0, bar_key = UINT64_MAX;
    for (int64_t first = 0; first < length; first += BLOCK) {
        int64_t end = lnr_min(first + BLOCK, length);
        if (stride == 1 && end == first + BLOCK && !may_beat(x + first, sign, bar)) {
            continue;
        }
        for (int64_t i = first; i < end; i++) {
            list[count] = (lnr_ranked){lnr_rank_key_of_float(x[i * stride]) ^ flip, i};
            count += list[count].key < bar_key;
        }
        if (count >= full && end < length) {
            lnr_rank(list, list + plan->room, count);
            count = k;
            bar_key = list[k - 1].key;
            bar = x[list[k - 1].index * stride] * sign;
        }
    }
    lnr_rank(list, list + plan->room, count);
}

static void select_lines(const void *job, int64_t task, int worker) {
    const lnr_call *call = job;
    const selection *plan = call->plan;
    lnr_ranked *list = (lnr_ranked *)call->scratch + 2 * plan->room * worker;
    float *values = call->outputs[0]->data;
    int64_t *indices = call->outputs[1] ? call->outputs[1]->data : NULL;
    int64_t stride = plan->lines.inner, lines = plan->lines.outer * stride;
    int64_t end = lines * (task + 1) / plan->tasks;
    for (int64_t line = lines * task / plan->tasks; line < end; line++) {
        int64_t column = line % stride, to = (line - column) * plan->k + column;
        const float *x = lnr_call_floats(call, 0) + (line - column) * plan->lines.length + column;
        select_best(plan, x, list);
        for (int64_t i = 0; i < plan->k; i++, to += stride) {
            values[to] = x[list[i].index * stride];
            if (indices) {
                indices[to] = list[i].index;
            }
        }
    }
}

static lnr_status *resize_top_k(lnr_call *call) {
    const lnr_view *x = call->inputs[0], *y = call->outputs[0];
    int axis = lnr_axis(lnr_node_int(call->node, "axis"), x->rank);
    int64_t k = y->shape[axis], lines = lnr_view_count(y) / k;
    lnr_call_spread(call, (double)lnr_view_count(x) + 100 * (double)lnr_view_count(y));
    call->threads = (int)lnr_min(call->threads, lines);
    selection *plan = call->plan;
    *plan = (selection){
        .lines = lnr_lines_of(x, axis, axis + 1),
        .k = k,
        .room = lnr_min(2 * k, x->shape[axis]) + BLOCK,
        .largest = lnr_node_int(call->node, "largest") != 0,
        .tasks = lnr_min(lines, (int64_t)call->threads * LNR_TASKS_PER_THREAD),
    };
    call->scratch_size = 2 * plan->room * call->threads * (int64_t)sizeof(lnr_ranked);
    return NULL;
}

static lnr_status *run_top_k(const lnr_call *call) {
    const selection *plan = call->plan;
    lnr_parallel_for(call->threads, plan->tasks, select_lines, call);
    return NULL;
}

// NonZero -----------------------------------------------------------------------------------------

static bool has_plain_bits(const lnr_node *node) {
    return lnr_dtype_in(lnr_node_input(node, 0)->type.dtype, LNR_NUMBERS | LNR_ONLY(LNR_BOOL));
}

LNR_INLINE bool is_set(const char *x, int64_t index, size_t size, uint64_t mask) {
    uint64_t bits = 0;
    memcpy(&bits, x + (size_t)index * size, size);
    return (bits & mask) != 0;
}

// The last row of the result holds positions in the flattened input. They ascend, so only the first
// in each of the input's rows needs dividing.
static void spread_coordinates(const lnr_view *x, int64_t *coordinates, int64_t found) {
    int last = x->rank - 1;
    int64_t *positions = coordinates + last * found;
    for (int64_t begin = 0, end = 0; begin < found; begin = end) {
        int64_t row = positions[begin] / x->shape[last], start = row * x->shape[last];
        for (; end < found && positions[end] < start + x->shape[last]; end++) {
            positions[end] -= start;
        }
        for (int axis = last - 1; axis >= 0; row /= x->shape[axis--]) {
            int64_t coordinate = row % x->shape[axis];
            for (int64_t i = begin; i < end; i++) {
                coordinates[axis * found + i] = coordinate;
            }
        }
    }
}

LNR_INLINE lnr_status *find_non_zero(const lnr_call *call, size_t size) {
    const lnr_view *x = call->inputs[0], *y;
    const char *elements = x->data;
    uint64_t mask = UINT64_MAX >> (64 - 8 * size + lnr_dtype_in(x->dtype, LNR_FLOATS));
    int64_t count = lnr_view_count(x), found = 0;
    for (int64_t i = 0; i < count; i++) {
        found += is_set(elements, i, size, mask);
    }
    LNR_TRY(lnr_call_make(call, 0, 2, (int64_t[]){x->rank, found}, &y));
    if (lnr_view_count(y) == 0) {
        return NULL;
    }
    int64_t *positions = (int64_t *)y->data + (x->rank - 1) * found;
    for (int64_t i = 0, next = 0; next < found; i++) {
        positions[next] = i;
        next += is_set(elements, i, size, mask);
    }
    if (x->rank > 1) {
        spread_coordinates(x, y->data, found);
    }
    return NULL;
}

static lnr_status *run_non_zero(const lnr_call *call) {
    size_t size = lnr_dtype_size(call->inputs[0]->dtype);
    return size == 1   ? find_non_zero(call, 1)
           : size == 2 ? find_non_zero(call, 2)
           : size == 4 ? find_non_zero(call, 4)
                       : find_non_zero(call, 8);
}

const lnr_kernel lnr_cpu_search_kernels[] = {
    {"TopK", LNR_FLOAT32_ONLY, run_top_k, .name = "shortlist", .resize = resize_top_k,
     .plan_size = sizeof(selection)},
    {"NonZero", LNR_ONLY(LNR_INT64), run_non_zero, .name = "search", .accepts = has_plain_bits},
    {0},
};
