// Where Pad, Tile, DepthToSpace and SpaceToDepth put their input's elements, for their kernels.

#ifndef LNR_OPS_ARRANGEMENT_H
#define LNR_OPS_ARRANGEMENT_H

#include "ops/op.h"

// Along one axis, `kept` input elements from `first` on appear in the output from `margin` on.
typedef struct lnr_pad_extent {
    int64_t first, kept, margin;
} lnr_pad_extent;

// Fills in an extent for each axis of `data`. Without `pads`, each is the whole axis, as in Tile.
void lnr_pad_extents(const lnr_view *data, const lnr_view *pads, const lnr_view *axes,
                     lnr_pad_extent *extents);

// Changes the dense views of a DepthToSpace or a SpaceToDepth so that it is a copy between them.
void lnr_blocks_align(const lnr_node *node, lnr_view *output, lnr_view *input);

#endif
