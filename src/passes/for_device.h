// The passes for a session that has a device, which follow all the others.

#ifndef LNR_PASSES_FOR_DEVICE_H
#define LNR_PASSES_FOR_DEVICE_H

#include "passes/edit.h"

// Whether the session has a device, and that would take an inferred node.
bool lnr_taker_takes(const lnr_taker *taker, const lnr_node *node);

// Before nodes are assigned: gives float16 back to what `lnr_widen_halves` took it from.
void lnr_narrow_halves(lnr_editor *editor);

// Sets each node's `on_device`, `falls_back` and `placement`.
void lnr_assign_nodes(lnr_editor *editor);

// The part of that which gives the host back the groups of nodes that are not worth their copies.
void lnr_drop_islands(lnr_editor *editor);

// Afterwards: makes one node of element-wise nodes that are all `on_device`, and marks it so.
void lnr_fuse_chains(lnr_editor *editor);

// Last: puts a lanner.Upload or a lanner.Download wherever a value is read on the other side.
void lnr_insert_copies(lnr_editor *editor);

#endif
