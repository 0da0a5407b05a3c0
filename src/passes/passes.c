// The one list that orders the passes.

#include "passes/passes.h"

#include "base/system.h"
#include "passes/for_device.h"
#include "passes/rewrites.h"

typedef struct pass {
    const char *name;
    lnr_optimization level;
    lnr_rewrite *at_each_node;
    lnr_pass *on_whole_graph;
} pass;

// Each pass removes the nodes that it makes dead, so no pass has to clean up after another.
static const pass passes[] = {
    {"merge_duplicates", LNR_OPTIMIZE_BASIC, .on_whole_graph = lnr_merge_duplicates},
    {"merge_transposes", LNR_OPTIMIZE_BASIC, lnr_merge_transposes},
    {"merge_reshapes", LNR_OPTIMIZE_BASIC, lnr_merge_reshapes},

    // Sums, and the fusions below, are in float32. The fusions must also see that
    // two readers of a float16 value, each of which gets a Cast, still read one value.
    {"widen_halves", LNR_OPTIMIZE_ALL, .on_whole_graph = lnr_widen_halves},
    {"merge_duplicates", LNR_OPTIMIZE_ALL, .on_whole_graph = lnr_merge_duplicates},
    {"lower_conversion", LNR_OPTIMIZE_ALL, lnr_lower_conversion},
    {"widen_integer_product", LNR_OPTIMIZE_ALL, lnr_widen_integer_product},
    {"lower_integer_product", LNR_OPTIMIZE_ALL, lnr_lower_integer_product},

    {"pick_before_transpose", LNR_OPTIMIZE_ALL, lnr_pick_before_transpose},

    // What exporters spell out is recognised before any of its parts can be fused elsewhere.
    {"recognize_group_norm", LNR_OPTIMIZE_ALL, lnr_recognize_group_norm},
    {"recognize_norm", LNR_OPTIMIZE_ALL, lnr_recognize_norm},
    {"recognize_softmax", LNR_OPTIMIZE_ALL, lnr_recognize_softmax},
    {"recognize_attention", LNR_OPTIMIZE_ALL, lnr_recognize_attention},
    {"recognize_activation", LNR_OPTIMIZE_ALL, lnr_recognize_activation},
    {"lower_batch_norm", LNR_OPTIMIZE_ALL, lnr_lower_batch_norm},
    {"fuse_pad", LNR_OPTIMIZE_ALL, lnr_fuse_pad},

    {"put_channels_last", LNR_OPTIMIZE_ALL, lnr_put_channels_last},
    {"sink_transposes", LNR_OPTIMIZE_ALL, lnr_sink_transposes},
    {"merge_duplicates", LNR_OPTIMIZE_ALL, .on_whole_graph = lnr_merge_duplicates},

    // A norm over the channels is now over the last axis, and no Transpose hides a Pad.
    {"recognize_norm", LNR_OPTIMIZE_ALL, lnr_recognize_norm},
    {"fuse_pad", LNR_OPTIMIZE_ALL, lnr_fuse_pad},

    {"lower_matmul", LNR_OPTIMIZE_ALL, lnr_lower_matmul},
    {"sink_dequantize", LNR_OPTIMIZE_ALL, lnr_sink_dequantize},

    // In the order in which a fused node applies them. A Gemm's bias lies inside its Reshapes.
    {"fuse_rescaling", LNR_OPTIMIZE_ALL, lnr_fuse_rescaling},
    {"fuse_affine", LNR_OPTIMIZE_ALL, lnr_fuse_affine},
    {"unflatten", LNR_OPTIMIZE_ALL, lnr_unflatten},
    {"merge_reshapes", LNR_OPTIMIZE_ALL, lnr_merge_reshapes},
    {"fuse_affine", LNR_OPTIMIZE_ALL, lnr_fuse_affine},
    {"fuse_residual", LNR_OPTIMIZE_ALL, lnr_fuse_residual},
    {"fuse_activation", LNR_OPTIMIZE_ALL, lnr_fuse_activation},

    // Layers have all that follows them by now, and pass it on to their narrow forms.
    {"lower_quantized_layer", LNR_OPTIMIZE_ALL, lnr_lower_quantized_layer},
    {"fuse_quantize", LNR_OPTIMIZE_ALL, lnr_fuse_quantize},
    {"lower_block_product", LNR_OPTIMIZE_ALL, lnr_lower_block_product},
    {"pack_table", LNR_OPTIMIZE_ALL, lnr_pack_table},
    {"keep_narrow", LNR_OPTIMIZE_ALL, lnr_keep_narrow},
    {"fold_weights", LNR_OPTIMIZE_ALL, .on_whole_graph = lnr_fold_weights},

    {"extend_concats", LNR_OPTIMIZE_ALL, .on_whole_graph = lnr_extend_concats},

    {"merge_duplicates", LNR_OPTIMIZE_BASIC, .on_whole_graph = lnr_merge_duplicates},
};

// Turning optimisation down must not turn the tuned kernels off, so this much is always done for
// them. After all of the above it finds nothing left to do. Chains hide their steps from other
// rewrites and suit only the tuned kernels, so they come last.
static const pass lowerings[] = {
    {"put_channels_last", LNR_OPTIMIZE_NONE, lnr_put_channels_last},
    {"lower_gemm", LNR_OPTIMIZE_NONE, lnr_lower_gemm},
    {"fuse_separable", LNR_OPTIMIZE_ALL, lnr_fuse_separable},
    {"fuse_chains", LNR_OPTIMIZE_ALL, .on_whole_graph = lnr_fuse_host_chains},
};

// Those of the above that leave fewer nodes, and all of them standard.
static const pass simplifications[] = {
    {"merge_duplicates", .on_whole_graph = lnr_merge_duplicates},
    {"merge_transposes", .at_each_node = lnr_merge_transposes},
    {"merge_reshapes", .at_each_node = lnr_merge_reshapes},
    {"fuse_pad", .at_each_node = lnr_fuse_pad},
    {"fuse_affine", .at_each_node = lnr_fuse_affine},
    {"lower_batch_norm", .at_each_node = lnr_lower_foldable_batch_norm},
    {"fuse_affine", .at_each_node = lnr_fuse_affine},
    {"merge_duplicates", .on_whole_graph = lnr_merge_duplicates},
};

// For a session with a device, once the graph and all its subgraphs have been through the rest.
static const pass placements[] = {
    {"narrow_halves", LNR_OPTIMIZE_ALL, .on_whole_graph = lnr_narrow_halves},
    {"assign_nodes", LNR_OPTIMIZE_NONE, .on_whole_graph = lnr_assign_nodes},
    {"fuse_chains", LNR_OPTIMIZE_ALL, .on_whole_graph = lnr_fuse_chains},
    {"insert_copies", LNR_OPTIMIZE_NONE, .on_whole_graph = lnr_insert_copies},
};

// What is done to each node as it is imported, so that the rules of later nodes see constants.
// Dead nodes and no-ops go first: folding them would copy weights for nothing.
static void simplify(lnr_editor *editor, lnr_node *node) {
    lnr_edit_remove_if_unused(editor, node);
    if (!node->removed) {
        lnr_remove_no_op(editor, node);
    }
    if (!node->removed) {
        lnr_fold_node(editor, node);
    }
}

static void run_pass(lnr_editor *editor, const pass *entry) {
    if (entry->on_whole_graph) {
        entry->on_whole_graph(editor);
        return;
    }
    lnr_trail trail = {0};
    LNR_EACH_NODE (node, editor->graph) {
        lnr_trail_add(&trail, node);
        entry->at_each_node(editor, node);
        if (!lnr_edit_check(editor, NULL)) {
            return;
        }
    }
}

// Returns whether to go on.
static bool end_pass(lnr_editor *editor, size_t number, const char *name) {
    const char *folder = editor->depth ? NULL : lnr_environment("LANNER_DUMP_PASSES");
    return lnr_edit_check(editor, NULL) && !editor->on_trial &&
           (!folder || lnr_edit_check(editor, lnr_dump(editor->graph, folder, (int)number, name)));
}

// Gives NULL after the last.
static const pass *pass_at(const lnr_editor *editor, size_t index) {
    if (editor->for_saving) {
        bool simplifies = editor->level >= LNR_OPTIMIZE_BASIC;
        return simplifies && index < LNR_COUNT(simplifications) ? &simplifications[index] : NULL;
    }
    if (index < LNR_COUNT(passes)) {
        return &passes[index];
    }
    index -= LNR_COUNT(passes);
    return editor->lower && index < LNR_COUNT(lowerings) ? &lowerings[index] : NULL;
}

static lnr_status *run_all(lnr_editor editor) {
    editor.keeps_narrow = editor.level == LNR_OPTIMIZE_ALL && !editor.taker && !editor.for_saving;
    LNR_TRY(lnr_user_ops_bind(editor.user_ops, editor.graph));
    LNR_TRY(editor.depth ? NULL : lnr_check_support(editor.graph));
    lnr_import(&editor, editor.level >= LNR_OPTIMIZE_BASIC ? simplify : NULL);
    bool healthy = end_pass(&editor, 0, "import");
    const pass *entry;
    for (size_t i = 0; healthy && (entry = pass_at(&editor, i)); i++) {
        if (editor.level >= entry->level) {
            run_pass(&editor, entry);
            healthy = end_pass(&editor, i + 1, entry->name);
        }
    }
    return lnr_edit_close(&editor);
}

// NOLINTNEXTLINE(misc-no-recursion): the reader bounds the nesting.
static lnr_status *place_all(lnr_editor editor) {
    LNR_EACH_NODE (node, editor.graph) {
        LNR_EACH_SUBGRAPH (each, node) {
            lnr_editor inner = editor;
            inner.graph = each->graph;
            inner.depth++;
            LNR_TRY(lnr_node_blame(node, lnr_status_within(place_all(inner), "%s", each->name)));
        }
    }
    size_t first_number = 1 + LNR_COUNT(passes) + LNR_COUNT(lowerings);
    bool healthy = true;
    for (size_t i = 0; healthy && i < LNR_COUNT(placements); i++) {
        if (editor.level >= placements[i].level) {
            run_pass(&editor, &placements[i]);
            healthy = end_pass(&editor, first_number + i, placements[i].name);
        }
    }
    return lnr_edit_close(&editor);
}

// A few bytes can ask for any amount of arithmetic on constants, so the effort of all of a model's
// folds is bounded by a fixed amount, and some more for each byte of its weights.
#define ALLOWANCE(graph) (&(double){0x1p26 + 64 * (double)(graph)->weight_bytes})

lnr_status *lnr_passes_run(lnr_graph *graph, lnr_optimization level, bool lower,
                           const lnr_user_op *user_ops, const lnr_taker *taker,
                           lnr_evaluator *evaluate) {
    lnr_editor editor = {graph,
                         evaluate,
                         .level = level,
                         .lower = lower,
                         .user_ops = user_ops,
                         .taker = taker,
                         .allowance = ALLOWANCE(graph)};
    LNR_TRY(run_all(editor));
    return taker ? place_all(editor) : NULL;
}

lnr_status *lnr_passes_simplify(lnr_graph *graph, bool closed_forms, bool sinks_weights,
                                lnr_evaluator *evaluate) {
    return run_all((lnr_editor){graph, evaluate, .level = LNR_OPTIMIZE_BASIC, .for_saving = true,
                                .no_closed_forms = !closed_forms, .sinks_weights = sinks_weights,
                                .allowance = ALLOWANCE(graph)});
}

lnr_status *lnr_passes_upgrade(lnr_graph *graph, lnr_evaluator *evaluate) {
    return run_all(
        (lnr_editor){graph, evaluate, .for_saving = true, .allowance = ALLOWANCE(graph)});
}

// A subgraph's symbols have no names in a file, so closed forms in them could not be saved.
lnr_status *lnr_passes_run_within(const lnr_editor *outer, lnr_graph *subgraph, bool on_trial) {
    return run_all((lnr_editor){subgraph, outer->evaluate, NULL, outer->level, outer->lower,
                                outer->depth + 1, on_trial, outer->for_saving, outer->for_saving,
                                outer->sinks_weights, .taker = outer->taker,
                                .allowance = outer->allowance});
}
