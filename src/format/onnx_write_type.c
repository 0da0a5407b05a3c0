// Writes a ValueInfoProto: what Lanner knows of a type, laid over what the file declared.

#include "format/onnx_output.h"

// A ValueInfoProto of the file, taken apart. All of it is empty for a value that had none.
typedef struct declaration {
    lnr_message info, type, tensor, shape;
    bool is_other; // A sequence, a map or the like.
} declaration;

// What is to be written. The sizes are the inferred ones if there are any, and else the port's.
typedef struct description {
    lnr_dtype dtype;
    int rank;
    const lnr_dim *inferred;
    const lnr_port *port;
    lnr_contents contents;
} description;

static declaration take_apart(lnr_message info) {
    lnr_message type = lnr_message_field(info, ONNX_VALUE_INFO_TYPE).content;
    lnr_field tensor = lnr_message_field(type, ONNX_TYPE_TENSOR);
    lnr_field shape = lnr_message_field(tensor.content, ONNX_TENSOR_TYPE_SHAPE);
    return (declaration){info, type, tensor.content, shape.content, type.bytes.size && !tensor.tag};
}

// Each of these two returns false, and writes nothing, for a size that has no number and no name.
static bool put_inferred_size(lnr_writer *model, lnr_dim size) {
    if (lnr_dim_is_int(size)) {
        lnr_write_number(model, ONNX_DIM_VALUE, (uint64_t)size.value);
    } else if (lnr_dim_is_known(size)) {
        lnr_text text = {0};
        lnr_dim_append(&text, size);
        lnr_write_string(model, ONNX_DIM_PARAM, text.exhausted ? "" : text.characters);
        model->exhausted |= text.exhausted;
        lnr_text_release(&text);
    }
    return lnr_dim_is_known(size);
}

static bool put_port_size(lnr_writer *model, const lnr_port *port, int axis) {
    if (port->sizes[axis] >= 0) {
        lnr_write_number(model, ONNX_DIM_VALUE, (uint64_t)port->sizes[axis]);
    } else if (port->size_names[axis]) {
        lnr_write_string(model, ONNX_DIM_PARAM, port->size_names[axis]);
    }
    return port->sizes[axis] >= 0 || port->size_names[axis];
}

static void put_shape(lnr_writer *model, const description *known, lnr_message declared) {
    if (lnr_message_count(declared, ONNX_SHAPE_DIM) != known->rank) {
        declared.bytes.size = 0;
    }
    size_t shape_start = model->size;
    for (int axis = 0; axis < known->rank; axis++) {
        size_t start = model->size;
        bool written = known->inferred ? put_inferred_size(model, known->inferred[axis])
                                       : put_port_size(model, known->port, axis);
        lnr_field dim;
        if (lnr_message_seek(&declared, ONNX_SHAPE_DIM, &dim)) {
            lnr_write_fields(model, dim.content,
                             written ? LNR_FIELD(ONNX_DIM_VALUE) | LNR_FIELD(ONNX_DIM_PARAM) : 0);
        }
        lnr_write_enclose(model, ONNX_SHAPE_DIM, start);
    }
    lnr_write_enclose(model, ONNX_TENSOR_TYPE_SHAPE, shape_start);
}

static void put_tensor_type(lnr_writer *model, const description *known,
                            const declaration *declared) {
    size_t start = model->size;
    lnr_field_set written = 0;
    if (known->dtype != LNR_UNKNOWN_DTYPE) {
        lnr_write_number(model, ONNX_TENSOR_TYPE_ELEMENT, known->dtype);
        written |= LNR_FIELD(ONNX_TENSOR_TYPE_ELEMENT);
    }
    if (known->rank != LNR_UNKNOWN_RANK) {
        put_shape(model, known, declared->shape);
        written |= LNR_FIELD(ONNX_TENSOR_TYPE_SHAPE);
    }
    lnr_write_fields(model, declared->tensor, written);
    lnr_write_enclose(model, ONNX_TYPE_TENSOR, start);
    lnr_write_fields(model, declared->type, LNR_FIELD(ONNX_TYPE_TENSOR));
    lnr_write_enclose(model, ONNX_VALUE_INFO_TYPE, start);
}

// NOLINTNEXTLINE(misc-no-recursion): each call takes a part off the contents.
void lnr_onnx_put_type(lnr_writer *model, uint32_t tag, lnr_dtype dtype, lnr_contents contents) {
    size_t start = model->size;
    const lnr_dtype *parts = contents.dtypes;
    if (dtype == LNR_MAP) {
        lnr_write_number(model, ONNX_MAP_KEY, parts[0]);
        lnr_onnx_put_type(model, ONNX_MAP_VALUE, parts[1], (lnr_contents){{parts[2]}});
        lnr_write_enclose(model, ONNX_TYPE_MAP, start);
    } else if (lnr_dtype_in(dtype, LNR_CONTAINERS)) {
        lnr_onnx_put_type(model, ONNX_CONTAINER_ELEMENT, parts[0],
                          (lnr_contents){{parts[1], parts[2]}});
        lnr_write_enclose(model, dtype == LNR_SEQUENCE ? ONNX_TYPE_SEQUENCE : ONNX_TYPE_OPTIONAL,
                          start);
    } else {
        lnr_write_number(model, ONNX_TENSOR_TYPE_ELEMENT, dtype);
        lnr_write_enclose(model, ONNX_TYPE_TENSOR, start);
    }
    lnr_write_enclose(model, tag, start);
}

static void put_info(lnr_onnx_output *output, uint32_t tag, const char *name,
                     const description *known, lnr_bytes extras) {
    lnr_writer *model = &output->model;
    declaration declared = take_apart(lnr_onnx_extras(output, extras));
    size_t start = model->size;
    lnr_write_string(model, ONNX_VALUE_INFO_NAME, name);
    lnr_field_set written = LNR_FIELD(ONNX_VALUE_INFO_NAME);
    bool is_known =
        known->dtype != LNR_UNKNOWN_DTYPE || (output->for_text && known->rank != LNR_UNKNOWN_RANK);
    if (!declared.is_other && (is_known || declared.type.bytes.size)) {
        if (lnr_dtype_in(known->dtype, LNR_CONTAINERS)) {
            lnr_onnx_put_type(model, ONNX_VALUE_INFO_TYPE, known->dtype, known->contents);
        } else {
            put_tensor_type(model, known, &declared);
        }
        written |= LNR_FIELD(ONNX_VALUE_INFO_TYPE);
    }
    lnr_write_fields(model, declared.info, written);
    lnr_write_enclose(model, tag, start);
}

void lnr_onnx_put_port(lnr_onnx_output *output, uint32_t tag, const lnr_port *port,
                       const char *name, const lnr_type *inferred) {
    description known = {port->dtype, port->rank, .port = port, .contents = port->contents};
    if (inferred && known.dtype == LNR_UNKNOWN_DTYPE) {
        known.dtype = inferred->dtype;
        known.contents = inferred->contents;
    }
    if (inferred && known.rank == LNR_UNKNOWN_RANK) {
        known.rank = inferred->rank;
        known.inferred = inferred->shape;
    }
    put_info(output, tag, name, &known, port->extras);
}

void lnr_onnx_put_value_info(lnr_onnx_output *output, uint32_t tag, const lnr_value *value,
                             const char *name) {
    const lnr_type *type = &value->type;
    put_info(output, tag, name,
             &(description){type->dtype, type->rank, type->shape, .contents = type->contents},
             value->extras);
}
