// Packs the weights of a recurrent layer into one block.

#include "backends/cpu/gate_weights.h"

lnr_status *lnr_gate_weights_describe(const lnr_ukernels *ukernels, const lnr_node *node,
                                      const lnr_view *w, const lnr_view *r,
                                      lnr_gate_weights *layer) {
    *layer =
        (lnr_gate_weights){.features = w->shape[2], .units = r->shape[2], .width = r->shape[1]};
    LNR_TRY(lnr_recurrence_of(node, &layer->settings));
    int64_t apart = layer->settings.cell == LNR_GRU ? layer->units : 0;
    const int64_t columns[LNR_GATE_PARTS] = {layer->width, layer->width - apart, apart};
    for (int i = 0; i < LNR_GATE_PARTS; i++) {
        int64_t depth = i == LNR_OF_INPUT ? layer->features : layer->units;
        layer->matrices[i] = (lnr_matrices){.starts = {.rank = 1,
                                                       .shape = {layer->settings.directions},
                                                       .strides = {layer->width * depth}},
                                            .depth = depth,
                                            .columns = columns[i],
                                            .taps = 1,
                                            .depth_stride = 1,
                                            .column_stride = depth};
        layer->panels[i] =
            columns[i] ? lnr_panels_of(ukernels, &layer->matrices[i]) : (lnr_panels){0};
        layer->packed_at[i + 1] = layer->packed_at[i] + layer->panels[i].size;
    }
    return NULL;
}

void lnr_gate_weights_pack(const lnr_ukernels *ukernels, int threads, const lnr_gate_weights *layer,
                           lnr_loose_float *w, lnr_loose_float *r, float *packed) {
    lnr_loose_float *starts[LNR_GATE_PARTS] = {
        w, r, r + layer->matrices[LNR_OF_STATE].columns * layer->units};
    for (int i = 0; i < LNR_GATE_PARTS && layer->matrices[i].columns; i++) {
        lnr_matrices source = layer->matrices[i];
        source.starts.data = starts[i];
        lnr_pack(ukernels, threads, &source, packed + layer->packed_at[i]);
    }
}

lnr_status *lnr_gate_weights_prepare(lnr_preparation *preparation) {
    const lnr_ukernels *ukernels = lnr_cpu_of(preparation->backend)->ukernels;
    const lnr_tensor *w = lnr_node_input(preparation->node, LNR_RECURRENT_W)->constant;
    const lnr_tensor *r = lnr_node_input(preparation->node, LNR_RECURRENT_R)->constant;
    if (!w || !r || lnr_view_count(&w->view) == 0) {
        return NULL;
    }
    lnr_gate_weights layer;
    LNR_TRY(lnr_gate_weights_describe(ukernels, preparation->node, &w->view, &r->view, &layer));
    float *packed =
        LNR_ARENA_NEW(preparation->arena, float, (size_t)layer.packed_at[LNR_GATE_PARTS]);
    if (!packed) {
        return lnr_out_of_memory();
    }
    lnr_gate_weights_pack(ukernels, 1, &layer, w->view.data, r->view.data, packed);
    preparation->prepared = packed;
    preparation->absorbed = 1U << LNR_RECURRENT_W | 1U << LNR_RECURRENT_R;
    return NULL;
}
