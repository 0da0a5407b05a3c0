// The passes, each of which is the file of its name. passes.c puts them in order.

#ifndef LNR_PASSES_REWRITES_H
#define LNR_PASSES_REWRITES_H

#include "passes/edit.h"

// Works on the whole graph.
typedef void lnr_pass(lnr_editor *editor);

// Is shown every node in turn. It does a bounded amount of work on each, so that a pass takes
// linear time, and it touches no node that comes later.
typedef void lnr_rewrite(lnr_editor *editor, lnr_node *node);

// Refuses a graph that needs an opset or operators that Lanner lacks.
LNR_MUST_USE lnr_status *lnr_check_support(const lnr_graph *graph);

// Upgrades and infers every node, and shows each to `simplify`, if any, before the next is begun.
void lnr_import(lnr_editor *editor, lnr_rewrite *simplify);

// For an upgraded node of control flow, which it may replace by nodes that are yet to be imported.
lnr_rewrite lnr_import_subgraphs;

// Does to a subgraph what `outer` does to its graph, or on trial only imports it.
LNR_MUST_USE lnr_status *lnr_passes_run_within(const lnr_editor *outer, lnr_graph *subgraph,
                                               bool on_trial);

// Writes the graph as text, to a file in `folder` that is named after the pass.
LNR_MUST_USE lnr_status *lnr_dump(const lnr_graph *graph, const char *folder, int number,
                                  const char *pass_name);

lnr_rewrite lnr_fold_node;
lnr_rewrite lnr_remove_no_op;
lnr_pass lnr_merge_duplicates;
lnr_rewrite lnr_merge_transposes;
lnr_rewrite lnr_merge_reshapes;

lnr_pass lnr_widen_halves;
lnr_rewrite lnr_lower_conversion;
lnr_rewrite lnr_widen_integer_product;
lnr_rewrite lnr_lower_integer_product;
lnr_rewrite lnr_sink_dequantize;
lnr_rewrite lnr_fuse_rescaling;
lnr_rewrite lnr_lower_quantized_layer;
lnr_rewrite lnr_fuse_quantize;
lnr_rewrite lnr_lower_block_product;
lnr_rewrite lnr_pack_table;

// These three are in keep_narrow.c. The first is for a node with constant inputs, which the last
// folds if the second has found no use for it.
bool lnr_widens_narrow_weights(const lnr_node *node);
lnr_rewrite lnr_keep_narrow;
lnr_pass lnr_fold_weights;

lnr_rewrite lnr_pick_before_transpose;
lnr_rewrite lnr_recognize_norm;
lnr_rewrite lnr_recognize_group_norm;
lnr_rewrite lnr_recognize_softmax;
lnr_rewrite lnr_recognize_attention;
lnr_rewrite lnr_recognize_activation;
lnr_rewrite lnr_lower_batch_norm;
lnr_rewrite lnr_lower_foldable_batch_norm;
lnr_rewrite lnr_lower_matmul;
lnr_rewrite lnr_lower_gemm;
lnr_rewrite lnr_unflatten;
lnr_rewrite lnr_put_channels_last;
lnr_rewrite lnr_sink_transposes;
lnr_rewrite lnr_sink_past_reshape;
lnr_rewrite lnr_sink_past_blocks;
lnr_rewrite lnr_fuse_pad;
lnr_rewrite lnr_fuse_affine;
lnr_rewrite lnr_fuse_residual;
lnr_rewrite lnr_fuse_activation;
lnr_pass lnr_extend_concats;
lnr_rewrite lnr_fuse_separable;
lnr_pass lnr_fuse_host_chains;

#endif
