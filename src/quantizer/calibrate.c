// Chooses the values that static quantisation makes codes of, and finds their ranges.
//
// Every layer reads codes. A convolution's result is stored as codes too, after its Relu or Clip,
// and so is the sum or the MaxPool of such values. Other results stay float32, since a
// transformer's are too uneven for one scale.

#include <math.h>

#include "base/memory.h"
#include "quantizer/quantizer.h"

static bool is_stored(const lnr_quantizer *quantizer, const lnr_node *node, int input) {
    return quantizer->ranges[lnr_node_input(node, input)->id].is_stored;
}

static void store_result(lnr_quantizer *quantizer, const lnr_node *node) {
    const lnr_value *result = node->outputs[0];
    const lnr_node *next = lnr_value_only_user(result);
    if ((lnr_node_is(next, "Relu") || lnr_node_is(next, "Clip")) &&
        lnr_node_input(next, 0) == result && !lnr_node_is(node, "MaxPool")) {
        result = next->outputs[0];
    }
    quantizer->ranges[result->id].is_stored = true;
}

static void choose_values(lnr_quantizer *quantizer) {
    LNR_EACH_NODE (node, quantizer->graph) {
        const lnr_layer_kind kind = lnr_layer_of(node).kind;
        if (kind == LNR_PRODUCT || kind == LNR_CONVOLUTION) {
            quantizer->ranges[lnr_node_input(node, 0)->id].is_read = true;
        }
        if (kind == LNR_CONVOLUTION ||
            (lnr_node_is(node, "MaxPool") && is_stored(quantizer, node, 0)) ||
            (lnr_node_is(node, "Add") && is_stored(quantizer, node, 0) &&
             is_stored(quantizer, node, 1))) {
            store_result(quantizer, node);
        }
    }
}

// Lists each value once, and gives their number.
static size_t list_values(const lnr_quantizer *quantizer, const char **by_id) {
    LNR_EACH_NODE (node, quantizer->graph) {
        for (int i = 0; i < node->input_count; i++) {
            const lnr_value *value = lnr_node_input(node, i);
            const lnr_range *range = value ? &quantizer->ranges[value->id] : NULL;
            if (range && (range->is_read || range->is_stored)) {
                by_id[value->id] = value->name;
            }
        }
    }
    size_t count = 0;
    for (int id = 0; id < quantizer->range_count; id++) {
        by_id[count] = by_id[id];
        count += by_id[id] != NULL;
    }
    return count;
}

// The part keeps all the inputs, so that it takes what the whole model does.
static lnr_status *make_session(lnr_quantizer *quantizer, const char **names) {
    const lnr_graph *graph = quantizer->graph;
    const char **inputs = names + quantizer->range_count;
    for (int i = 0; i < graph->input_count; i++) {
        inputs[i] = graph->inputs[i].name;
    }
    const size_t count = list_values(quantizer, names);
    if (count == 0) {
        return NULL;
    }
    lnr_graph *part;
    LNR_TRY(lnr_graph_cut(graph, inputs, (size_t)graph->input_count, names, count, &part));
    lnr_status *status = lnr_session_create(part, NULL, &quantizer->session);
    lnr_graph_free(part);
    return status;
}

lnr_status *lnr_calibration_begin(lnr_quantizer *quantizer) {
    const lnr_graph *graph = quantizer->graph;
    quantizer->range_count = graph->value_count;
    quantizer->ranges = lnr_allocate_zeroed((size_t)graph->value_count, sizeof(lnr_range));
    const char **names =
        lnr_allocate_zeroed((size_t)graph->value_count + (size_t)graph->input_count, sizeof *names);
    lnr_status *status = quantizer->ranges && names ? NULL : lnr_out_of_memory();
    if (quantizer->ranges && names) {
        choose_values(quantizer);
        status = make_session(quantizer, names);
    }
    lnr_free((void *)names);
    return status;
}

// What is not finite says nothing of a scale.
static void extend(lnr_range *range, const lnr_view *values) {
    const float *floats = values->data;
    float lowest = range->lowest, highest = range->highest;
    for (int64_t i = 0, count = lnr_view_count(values); i < count; i++) {
        const float each = isfinite(floats[i]) ? floats[i] : 0;
        lowest = each < lowest ? each : lowest;
        highest = each > highest ? each : highest;
    }
    range->lowest = lowest;
    range->highest = highest;
}

lnr_status *lnr_calibration_run(lnr_quantizer *quantizer, const lnr_binding *inputs, size_t count) {
    lnr_session *session = quantizer->session;
    const size_t output_count = lnr_session_output_count(session);
    lnr_binding *outputs = lnr_allocate_zeroed(output_count, sizeof *outputs);
    if (!outputs) {
        return lnr_out_of_memory();
    }
    for (size_t i = 0; i < output_count; i++) {
        outputs[i].name = lnr_port_name(lnr_session_output(session, i));
    }
    lnr_status *status = lnr_session_run(session, inputs, count, outputs, output_count);
    for (size_t i = 0; !status && i < output_count; i++) {
        extend(&quantizer->ranges[lnr_graph_value(quantizer->graph, outputs[i].name)->id],
               &outputs[i].tensor->view);
        lnr_tensor_free(outputs[i].tensor);
    }
    quantizer->is_calibrated |= !status;
    lnr_free(outputs);
    return status;
}
