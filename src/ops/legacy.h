// The opsets before 7, which rows and their upgrades know nothing of.

#ifndef LNR_OPS_LEGACY_H
#define LNR_OPS_LEGACY_H

#include "ops/op.h"

// Rewrites a node of an older opset as opset 7 would have it, and leaves any other alone. It runs
// just before the row's `upgrade`, and under the same terms.
LNR_MUST_USE lnr_status *lnr_node_leave_legacy(lnr_node *node, int64_t opset);

#endif
