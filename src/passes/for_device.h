// The rewrites for a session that has a device, which follow all the others.

#ifndef LNR_PASSES_FOR_DEVICE_H
#define LNR_PASSES_FOR_DEVICE_H

#include "passes/edit.h"

// Tells whether the device would take an inferred node.
typedef struct lnr_taker {
    bool (*takes)(const struct lnr_taker *taker, const lnr_node *node);
} lnr_taker;

// Before nodes are assigned: gives float16 back to what `lnr_widen_halves` took it from.
void lnr_narrow_halves(lnr_editor *editor, const lnr_taker *taker);

// Afterwards: makes one node of element-wise nodes that are all `on_device`, and marks it so.
void lnr_fuse_chains(lnr_editor *editor, const lnr_taker *taker);

#endif
