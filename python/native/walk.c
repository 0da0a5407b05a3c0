// Reads a graph's ports, nodes and values.

#include "native.h"

// Graphs ------------------------------------------------------------------------------------------

static PyObject *port_names(PyObject *capsule,
                            const lnr_port *(*port_at)(const lnr_graph *, size_t)) {
    lnr_graph *graph;
    PyObject *list = to_graph(capsule, (void *)&graph) ? PyList_New(0) : NULL;
    for (size_t index = 0; list && port_at(graph, index); index++) {
        append(&list, decode_name(lnr_port_name(port_at(graph, index))));
    }
    return list;
}

static PyObject *graph_input_names(PyObject *Py_UNUSED(module), PyObject *capsule) {
    return port_names(capsule, lnr_graph_input);
}

static PyObject *graph_output_names(PyObject *Py_UNUSED(module), PyObject *capsule) {
    return port_names(capsule, lnr_graph_output);
}

static PyObject *graph_opset(PyObject *Py_UNUSED(module), PyObject *capsule) {
    lnr_graph *graph;
    return to_graph(capsule, (void *)&graph) ? PyLong_FromLongLong(lnr_graph_opset(graph)) : NULL;
}

static PyObject *graph_weight_bytes(PyObject *Py_UNUSED(module), PyObject *capsule) {
    lnr_graph *graph;
    return to_graph(capsule, (void *)&graph)
               ? PyLong_FromUnsignedLongLong(lnr_graph_weight_bytes(graph))
               : NULL;
}

static PyObject *graph_value(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_graph *graph;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_graph, &graph, to_text, &name)) {
        return NULL;
    }
    return from_address(lnr_graph_value(graph, name));
}

static PyObject *graph_nodes(PyObject *Py_UNUSED(module), PyObject *capsule) {
    lnr_graph *graph;
    if (!to_graph(capsule, (void *)&graph)) {
        return NULL;
    }
    PyObject *list = PyList_New(0);
    for (const lnr_node *node = lnr_graph_first_node(graph); list && node;
         node = lnr_node_next(node)) {
        append(&list, from_address(node));
    }
    return list;
}

// Nodes -------------------------------------------------------------------------------------------

static PyObject *node_name(PyObject *Py_UNUSED(module), PyObject *address) {
    const lnr_node *node = PyLong_AsVoidPtr(address);
    return node ? decode_name(lnr_node_name(node)) : NULL;
}

static PyObject *node_operator(PyObject *Py_UNUSED(module), PyObject *address) {
    const lnr_node *node = PyLong_AsVoidPtr(address);
    return node ? decode_name(lnr_node_operator(node)) : NULL;
}

static PyObject *node_values(PyObject *address, size_t (*count)(const lnr_node *),
                             lnr_value *(*value_at)(const lnr_node *, size_t)) {
    const lnr_node *node = PyLong_AsVoidPtr(address);
    PyObject *list = node ? PyList_New(0) : NULL;
    for (size_t index = 0; list && index < count(node); index++) {
        append(&list, from_address(value_at(node, index)));
    }
    return list;
}

static PyObject *node_inputs(PyObject *Py_UNUSED(module), PyObject *address) {
    return node_values(address, lnr_node_input_count, lnr_node_input_at);
}

static PyObject *node_outputs(PyObject *Py_UNUSED(module), PyObject *address) {
    return node_values(address, lnr_node_output_count, lnr_node_output_at);
}

static PyObject *attribute_item(const lnr_attribute *attribute, int64_t index) {
    switch (attribute->kind) {
    case LNR_ATTRIBUTE_INTS:
        return PyLong_FromLongLong(attribute->integers[index]);
    case LNR_ATTRIBUTE_STRINGS:
        return from_string(attribute->strings[index]);
    case LNR_ATTRIBUTE_TYPE:
        return PyLong_FromLong(attribute->type[index]);
    default:
        return PyFloat_FromDouble((double)attribute->reals[index]);
    }
}

static PyObject *attribute_items(const lnr_attribute *attribute) {
    PyObject *list = PyList_New(0);
    for (int64_t index = 0; list && index < attribute->count; index++) {
        append(&list, attribute_item(attribute, index));
    }
    return list;
}

static PyObject *attribute_value(const lnr_attribute *attribute) {
    switch (attribute->kind) {
    case LNR_ATTRIBUTE_FLOAT:
        return PyFloat_FromDouble((double)attribute->real);
    case LNR_ATTRIBUTE_INT:
        return PyLong_FromLongLong(attribute->integer);
    case LNR_ATTRIBUTE_STRING:
        return decode_name(attribute->string);
    case LNR_ATTRIBUTE_TENSOR:
        return from_borrowed_tensor(attribute->tensor);
    case LNR_ATTRIBUTE_GRAPH:
        return from_borrowed_graph(attribute->graph);
    case LNR_ATTRIBUTE_FLOATS:
    case LNR_ATTRIBUTE_INTS:
    case LNR_ATTRIBUTE_STRINGS:
    case LNR_ATTRIBUTE_TYPE:
        return attribute_items(attribute);
    default:
        return Py_NewRef(Py_None);
    }
}

static PyObject *node_attributes(PyObject *Py_UNUSED(module), PyObject *address) {
    const lnr_node *node = PyLong_AsVoidPtr(address);
    PyObject *list = node ? PyList_New(0) : NULL;
    for (size_t index = 0; list && lnr_node_attribute_at(node, index); index++) {
        const lnr_attribute *attribute = lnr_node_attribute_at(node, index);
        append(&list, Py_BuildValue("NiN", decode_name(attribute->name), (int)attribute->kind,
                                    attribute_value(attribute)));
    }
    return list;
}

// Values ------------------------------------------------------------------------------------------

static PyObject *value_name(PyObject *Py_UNUSED(module), PyObject *address) {
    const lnr_value *value = PyLong_AsVoidPtr(address);
    return value ? decode_name(lnr_value_name(value)) : NULL;
}

static PyObject *value_dtype(PyObject *Py_UNUSED(module), PyObject *address) {
    const lnr_value *value = PyLong_AsVoidPtr(address);
    if (!value) {
        return NULL;
    }
    lnr_dtype dtype = lnr_value_dtype(value);
    return Py_BuildValue("is", (int)dtype, lnr_dtype_name(dtype));
}

static PyObject *value_shape(PyObject *Py_UNUSED(module), PyObject *address) {
    const lnr_value *value = PyLong_AsVoidPtr(address);
    if (!value) {
        return NULL;
    }
    int rank = lnr_value_rank(value);
    PyObject *shape = rank < 0 ? Py_NewRef(Py_None) : PyList_New(0);
    for (int axis = 0; shape && axis < rank; axis++) {
        append(&shape, from_dim(lnr_value_size(value, axis)));
    }
    return shape;
}

static PyObject *value_producer(PyObject *Py_UNUSED(module), PyObject *address) {
    const lnr_value *value = PyLong_AsVoidPtr(address);
    return value ? from_address(lnr_value_producer(value)) : NULL;
}

static PyObject *value_users(PyObject *Py_UNUSED(module), PyObject *address) {
    const lnr_value *value = PyLong_AsVoidPtr(address);
    if (!value) {
        return NULL;
    }
    size_t count = lnr_value_users(value, NULL, 0);
    const lnr_node **users = (const lnr_node **)PyMem_Calloc(count, sizeof *users);
    if (!users) {
        return PyErr_NoMemory();
    }
    lnr_value_users(value, users, count);
    PyObject *list = PyList_New(0);
    for (size_t index = 0; list && index < count; index++) {
        append(&list, from_address(users[index]));
    }
    PyMem_Free((void *)users);
    return list;
}

static PyObject *value_array(PyObject *Py_UNUSED(module), PyObject *address) {
    const lnr_value *value = PyLong_AsVoidPtr(address);
    if (!value) {
        return NULL;
    }
    lnr_tensor *tensor = NULL;
    lnr_status *status = lnr_value_copy_tensor(value, &tensor);
    return tensor ? from_new_tensor(tensor) : from_status(status);
}

PyMethodDef walk_functions[] = {
    {"graph_input_names", graph_input_names, METH_O},
    {"graph_output_names", graph_output_names, METH_O},
    {"graph_opset", graph_opset, METH_O},
    {"graph_weight_bytes", graph_weight_bytes, METH_O},
    {"graph_value", graph_value, METH_VARARGS},
    {"graph_nodes", graph_nodes, METH_O},
    {"node_name", node_name, METH_O},
    {"node_operator", node_operator, METH_O},
    {"node_inputs", node_inputs, METH_O},
    {"node_outputs", node_outputs, METH_O},
    {"node_attributes", node_attributes, METH_O},
    {"value_name", value_name, METH_O},
    {"value_dtype", value_dtype, METH_O},
    {"value_shape", value_shape, METH_O},
    {"value_producer", value_producer, METH_O},
    {"value_users", value_users, METH_O},
    {"value_array", value_array, METH_O},
    {NULL},
};
