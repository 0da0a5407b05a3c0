// The public functions of a quantizer.

#include "quantizer/quantizer.h"

#include <stdlib.h>

#include "api/session.h"
#include "base/memory.h"
#include "builder/simplify.h"

lnr_status *lnr_quantizer_create(const lnr_graph *graph, const char *method,
                                 lnr_quantizer **quantizer) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(method);
    LNR_REQUIRE(quantizer);
    static const char *const methods[] = {"float16", "int8", "int4", "dynamic", "static", NULL};
    int index;
    LNR_TRY(lnr_choose("the method", method, methods, &index));
    lnr_quantizer *created = lnr_allocate_zeroed(1, sizeof *created);
    if (!created) {
        return lnr_out_of_memory();
    }
    *created = (lnr_quantizer){.method = (lnr_method)index, .block_size = 32, .accuracy_level = 4};
    // Codes lie beside the layer that reads them, so two subgraphs cannot share them.
    lnr_status *status =
        lnr_simplify(graph, NULL, NULL, 0, index != LNR_TO_FLOAT16, &created->graph);
    if (!status && created->method == LNR_TO_STATIC) {
        status = lnr_calibration_begin(created);
    }
    if (status) {
        lnr_quantizer_free(created);
        return status;
    }
    *quantizer = created;
    return NULL;
}

lnr_status *lnr_quantizer_set(lnr_quantizer *quantizer, const char *key, const char *value) {
    LNR_REQUIRE(quantizer);
    LNR_REQUIRE(key);
    LNR_REQUIRE(value);
    static const char *const keys[] = {"block_size", "accuracy_level", NULL};
    static const char *const values[][6] = {{"16", "32", "64", "128", "256"}, {"0", "4"}};
    int which, index;
    LNR_TRY(lnr_choose("the key", key, keys, &which));
    LNR_TRY(lnr_choose(key, value, values[which], &index));
    *(which ? &quantizer->accuracy_level : &quantizer->block_size) = strtol(value, NULL, 10);
    return NULL;
}

static lnr_status *check_unfinished(const lnr_quantizer *quantizer) {
    return quantizer->graph ? NULL : lnr_fail(LNR_INVALID_ARGUMENT, "the quantizer is finished");
}

lnr_status *lnr_quantizer_calibrate(lnr_quantizer *quantizer, const lnr_binding *inputs,
                                    size_t count) {
    LNR_REQUIRE(quantizer);
    LNR_TRY(check_unfinished(quantizer));
    return quantizer->session ? lnr_calibration_run(quantizer, inputs, count) : NULL;
}

lnr_status *lnr_quantizer_finish(lnr_quantizer *quantizer, lnr_progress *progress, void *context,
                                 lnr_graph **quantized) {
    LNR_REQUIRE(quantizer);
    LNR_REQUIRE(quantized);
    LNR_TRY(check_unfinished(quantizer));
    if (quantizer->session && !quantizer->is_calibrated) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "static quantisation needs typical inputs to calibrate on, but had none");
    }
    lnr_session_free(quantizer->session);
    quantizer->session = NULL;
    lnr_status *status = lnr_quantizer_rewrite(quantizer, progress, context, quantized);
    lnr_graph_free(quantizer->graph);
    quantizer->graph = NULL;
    return status;
}

void lnr_quantizer_free(lnr_quantizer *quantizer) {
    if (quantizer) {
        lnr_session_free(quantizer->session);
        lnr_graph_free(quantizer->graph);
        lnr_free(quantizer->ranges);
        lnr_free(quantizer);
    }
}
