// Makes a smaller and faster model of a float32 one. ONNX Runtime runs the result too.

#ifndef LANNER_QUANTIZE_H
#define LANNER_QUANTIZE_H

#include "lanner/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

// One model on its way. It is for one thread at a time.
typedef struct lnr_quantizer lnr_quantizer;

// Takes a simplified copy of the graph, which is not needed afterwards. The methods are:
//
//   "float16"   Weights become float16.
//   "int8"      Weights become codes of 8 bits, in blocks.
//   "int4"      The same with 4 bits, but for those of convolutions.
//   "dynamic"   As "int8", but products have integer sums, with a scale that each run finds.
//   "static"    Products and convolutions have integer sums, with scales from calibration.
//
// The model's inputs and outputs keep their types.
LNR_API LNR_MUST_USE lnr_status *lnr_quantizer_create(const lnr_graph *graph, const char *method,
                                                      lnr_quantizer **quantizer);

// The keys are:
//
//   "block_size"       The weights that share a scale: "16", "32" (the default), "64", "128",
//   "256". "accuracy_level"   "4" (the default) lets a product with such blocks round its other
//   factor to
//                      8 bits, which is faster. With "0" that stays float32.
LNR_API LNR_MUST_USE lnr_status *lnr_quantizer_set(lnr_quantizer *quantizer, const char *key,
                                                   const char *value);

// Runs the model on typical inputs, and notes the range of each value. "static" needs this at least
// once. For the other methods it does nothing.
LNR_API LNR_MUST_USE lnr_status *lnr_quantizer_calibrate(lnr_quantizer *quantizer,
                                                         const lnr_binding *inputs, size_t count);

// Is told how far some work has come, and returns whether it is to go on.
typedef bool lnr_progress(void *context, size_t done, size_t total);

// Makes the quantised graph. `progress` may be NULL. Unless calibration is lacking, the quantizer
// is then only good for freeing.
LNR_API LNR_MUST_USE lnr_status *lnr_quantizer_finish(lnr_quantizer *quantizer,
                                                      lnr_progress *progress, void *context,
                                                      lnr_graph **quantized);

LNR_API void lnr_quantizer_free(lnr_quantizer *quantizer);

#ifdef __cplusplus
}
#endif

#endif
