// Works out the geometry of padding, and of moves between blocks of space and channels.

#include "ops/arrangement.h"

#include "ops/steering.h"

void lnr_pad_extents(const lnr_view *data, const lnr_view *pads, const lnr_view *axes,
                     lnr_pad_extent *extents) {
    for (int axis = 0; axis < data->rank; axis++) {
        extents[axis] = (lnr_pad_extent){.kept = data->shape[axis]};
    }
    int count = pads ? (int)lnr_view_count(pads) / 2 : 0;
    for (int i = 0; i < count; i++) {
        lnr_pad_extent *along = &extents[axes ? lnr_axis(lnr_view_int(axes, i), data->rank) : i];
        int64_t before = lnr_view_int(pads, i);
        along->first = lnr_max(-before, 0);
        along->margin = lnr_max(before, 0);
        along->kept += lnr_min(lnr_view_int(pads, count + i), 0) - along->first;
    }
}

// Both tensors are seen as [batch, channel, row, row in block, column, column in block].
void lnr_blocks_align(const lnr_node *node, lnr_view *output, lnr_view *input) {
    bool to_space = lnr_node_is(node, "DepthToSpace");
    lnr_view *wide = to_space ? output : input, *deep = to_space ? input : output;
    int64_t block = lnr_node_int(node, "blocksize");
    lnr_view space = {
        wide->data,
        wide->dtype,
        6,
        {wide->shape[0], wide->shape[1], deep->shape[2], block, deep->shape[3], block}};
    lnr_view_make_dense(&space);

    bool channel_outermost = lnr_node_choice(node, "mode");
    int64_t plane = lnr_view_span(deep, 2, 4);
    lnr_view depth = space;
    depth.data = deep->data;
    depth.strides[1] = channel_outermost ? plane * block * block : plane;
    depth.strides[2] = deep->shape[3];
    depth.strides[4] = 1;
    depth.strides[5] = channel_outermost ? plane : plane * wide->shape[1];
    depth.strides[3] = depth.strides[5] * block;
    *wide = space;
    *deep = depth;
}
