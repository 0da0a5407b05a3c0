// A quantizer's parts. It edits its own graph in place, a node at a time.

#ifndef LNR_QUANTIZER_QUANTIZER_H
#define LNR_QUANTIZER_QUANTIZER_H

#include "lanner/quantize.h"
#include "quantizer/rounding.h"

typedef enum lnr_method {
    LNR_TO_FLOAT16,
    LNR_TO_INT8,
    LNR_TO_INT4,
    LNR_TO_DYNAMIC,
    LNR_TO_STATIC,
} lnr_method;

// What calibration knows of a value.
typedef struct lnr_range {
    bool is_read;   // As codes, by some layer.
    bool is_stored; // As codes, for every reader.
    float lowest, highest;
} lnr_range;

struct lnr_quantizer {
    lnr_graph *graph; // NULL once it is finished.
    lnr_method method;
    int64_t block_size, accuracy_level;

    // For LNR_TO_STATIC.
    lnr_range *ranges;    // By the ids of the values that the graph had at first,
    int range_count;      // which are so many.
    lnr_session *session; // Its outputs are the values whose ranges matter.
    bool is_calibrated;
};

// What has been made of a value, so that its readers share that.
typedef struct lnr_twin {
    int form; // Tells the ways of making one apart. It is 0 if there is none.
    lnr_coded coded;
    lnr_value *reals;
} lnr_twin;

// The work on one graph or subgraph.
typedef struct lnr_rewriter {
    const lnr_quantizer *quantizer;
    lnr_builder builder; // It adds in front of the current node.
    lnr_twin *twins;     // By the ids of the values that the graph had at first.
} lnr_rewriter;

// weights.c ---------------------------------------------------------------------------------------

// Each returns whether it changed the node.
bool lnr_halve_weights(lnr_rewriter *rewriter, lnr_node *node);
bool lnr_code_weights(lnr_rewriter *rewriter, const lnr_layer *layer);

// Puts a DequantizeLinear of codes from `lnr_round_channels` in the place of the layer's weights,
// and gives its scales.
lnr_value *lnr_code_channels(lnr_rewriter *rewriter, const lnr_layer *layer, bool for_sums,
                             const float *bias, float input_scale);

// calibrate.c -------------------------------------------------------------------------------------

// Chooses the values that are to be codes, and makes the session.
LNR_MUST_USE lnr_status *lnr_calibration_begin(lnr_quantizer *quantizer);

LNR_MUST_USE lnr_status *lnr_calibration_run(lnr_quantizer *quantizer, const lnr_binding *inputs,
                                             size_t count);

// activations.c -----------------------------------------------------------------------------------

// Rewrites a node of the outermost graph for LNR_TO_STATIC, and returns whether it is a layer.
bool lnr_code_activations(lnr_rewriter *rewriter, const lnr_layer *layer);

// rewrite.c ---------------------------------------------------------------------------------------

// As `lnr_quantizer_finish`, but leaves the quantizer's graph for the caller to free.
LNR_MUST_USE lnr_status *lnr_quantizer_rewrite(const lnr_quantizer *quantizer,
                                               lnr_progress *progress, void *context,
                                               lnr_graph **quantized);

#endif
