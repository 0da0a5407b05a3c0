// What the parts of the ONNX writer share: the model so far, and its external data.
//
// Each function appends one field, and marks the model's writer when memory runs out.

#ifndef LNR_FORMAT_ONNX_OUTPUT_H
#define LNR_FORMAT_ONNX_OUTPUT_H

#include "format/onnx_fields.h"
#include "format/protobuf_write.h"
#include "ir/graph.h"

typedef struct lnr_onnx_output {
    lnr_writer model;
    int64_t ir_version;
    const char *location; // Of the external data, or NULL if the model is to hold all tensors.
    lnr_writer data;      // Which borrows all of them.
    lnr_wire_fault fault; // Ignored: extras are passed on as they came, sound or not.
    // A model that is to be printed borrows nothing, has no sparse tensors, and states all that is
    // known of each result's type. It may have the engine's own operators, and go without weights.
    bool for_text, omits_weights;
} lnr_onnx_output;

static inline lnr_message lnr_onnx_extras(lnr_onnx_output *output, lnr_bytes extras) {
    return (lnr_message){extras, &output->fault};
}

// All the fields of the model.
void lnr_onnx_put_model(lnr_onnx_output *output, const lnr_graph *graph);

// The model's own graph.
void lnr_onnx_put_graph(lnr_onnx_output *output, const lnr_graph *graph);

// A dense tensor. Without a `name` it keeps any that it was loaded with.
void lnr_onnx_put_tensor(lnr_onnx_output *output, uint32_t tag, const lnr_tensor *tensor,
                         const char *name);

// A graph's initializer, which is sparse if it was loaded so.
void lnr_onnx_put_initializer(lnr_onnx_output *output, const lnr_tensor *tensor, const char *name);

// The entry by which a tensor names the file of its external data.
void lnr_onnx_put_location(lnr_writer *writer, const char *location);

// A TypeProto without any shape.
void lnr_onnx_put_type(lnr_writer *model, uint32_t tag, lnr_dtype dtype, lnr_contents contents);

// A port as it is declared. An element type or a shape that it lacks is taken from `inferred`,
// unless that is NULL.
void lnr_onnx_put_port(lnr_onnx_output *output, uint32_t tag, const lnr_port *port,
                       const char *name, const lnr_type *inferred);

// A value's inferred type, and where that is unknown, what the file declared.
void lnr_onnx_put_value_info(lnr_onnx_output *output, uint32_t tag, const lnr_value *value,
                             const char *name);

#endif
