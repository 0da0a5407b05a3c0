// Pad and Tile, for any type. The input is copied into its place in the output, and the margins are
// then filled from the output itself, one axis after another, by copies between views.

#include "backends/cpu/move.h"
#include "ops/steering.h"

// In the order of the attribute's choices.
typedef enum pad_mode { CONSTANT, REFLECT, EDGE, WRAP } pad_mode;

typedef struct padding {
    const lnr_call *call;
    pad_mode mode;
    lnr_view filled;               // The part of the output that has its elements.
    int64_t margins[LNR_MAX_RANK]; // In front of that part, at first.
} padding;

// Some positions along one axis, counted from the view's first: `step` apart, from `first` on.
static lnr_view positions(lnr_view view, int axis, int64_t first, int64_t count, int64_t step) {
    view.data =
        (char *)view.data + first * view.strides[axis] * (int64_t)lnr_dtype_size(view.dtype);
    view.shape[axis] = count;
    view.strides[axis] *= step;
    return view;
}

// `value` is NULL for zero.
static void fill(const lnr_call *call, const lnr_view *to, const lnr_view *value) {
    static const int64_t zero[2];
    lnr_view from = {value ? value->data : (void *)zero, to->dtype};
    from = lnr_view_broadcast(&from, to);
    lnr_cpu_copy(call, to, &from);
}

// Fills `count` positions behind the `kept` that are filled, or if `backwards` in front of them.
static void extend(const padding *how, int axis, int64_t kept, int64_t count, bool backwards) {
    for (int64_t done = 0, length; done < count; done += length) {
        // A wrap may copy all of the whole periods that there are so far.
        int64_t reach = how->mode == WRAP ? kept + done : how->mode == REFLECT ? kept - 1 : 0;
        length = reach ? lnr_min(reach, count - done) : count;
        int64_t edge = backwards ? -done : kept + done - 1;
        int64_t first = backwards ? edge - length : edge + 1;
        lnr_view to = positions(how->filled, axis, first, length, 1);
        if (how->mode == CONSTANT) {
            fill(how->call, &to, how->call->inputs[2]);
            return;
        }
        lnr_view from =
            how->mode == WRAP
                ? positions(how->filled, axis, first + (backwards ? reach : -reach), length, 1)
                : positions(how->filled, axis, reach ? 2 * edge - first : edge, length,
                            reach ? -1 : 0);
        lnr_cpu_copy(how->call, &to, &from);
    }
}

static void pad(padding *how, const lnr_view *kept) {
    const lnr_view *output = how->call->outputs[0];
    how->filled = *output;
    for (int axis = 0; axis < output->rank; axis++) {
        how->filled = positions(how->filled, axis, how->margins[axis], kept->shape[axis], 1);
    }
    lnr_cpu_copy(how->call, &how->filled, kept);
    for (int axis = output->rank - 1; axis >= 0; axis--) {
        int64_t size = kept->shape[axis], margin = how->margins[axis];
        extend(how, axis, size, margin, true);
        extend(how, axis, size, output->shape[axis] - margin - size, false);
        how->filled = positions(how->filled, axis, -margin, output->shape[axis], 1);
    }
}

static lnr_status *run_pad(const lnr_call *call) {
    const lnr_view *pads = call->inputs[1], *axes = call->inputs[3];
    padding how = {call, (pad_mode)lnr_node_choice(call->node, "mode")};
    lnr_view kept = *call->inputs[0];
    bool is_empty = lnr_view_count(&kept) == 0;
    int count = (int)lnr_view_count(pads) / 2;
    for (int i = 0; i < count && !is_empty; i++) {
        int axis = axes ? lnr_axis(lnr_view_int(axes, i), kept.rank) : i;
        int64_t before = lnr_view_int(pads, i), first = lnr_max(-before, 0);
        int64_t size = kept.shape[axis] - first + lnr_min(lnr_view_int(pads, count + i), 0);
        is_empty = size <= 0;
        kept = is_empty ? kept : positions(kept, axis, first, size, 1);
        how.margins[axis] = lnr_max(before, 0);
    }
    if (is_empty) {
        fill(call, call->outputs[0], call->inputs[2]);
    } else {
        pad(&how, &kept);
    }
    return NULL;
}

// Tiling is padding at the far ends by wrapping around.
static lnr_status *run_tile(const lnr_call *call) {
    pad(&(padding){call, WRAP}, call->inputs[0]);
    return NULL;
}

static lnr_status *run_constant_of_shape(const lnr_call *call) {
    const lnr_tensor *value = lnr_node_tensor(call->node, "value");
    fill(call, call->outputs[0], value ? &value->view : NULL);
    return NULL;
}

#define FILLING(op_name, run) op_name, LNR_ANY_DTYPE, run, .name = "copy", .resize = lnr_resize_copy

const lnr_kernel lnr_cpu_pad_kernels[] = {
    {FILLING("Pad", run_pad), .strides = {LNR_ANY_STRIDES}},
    {FILLING("Tile", run_tile), .strides = {LNR_ANY_STRIDES}},
    {FILLING("ConstantOfShape", run_constant_of_shape)},
    {0},
};
