// Adds inputs, constants, nodes and outputs to a graph.

#include "native.h"

// Attributes --------------------------------------------------------------------------------------

static int to_dtype(PyObject *object, void *result) {
    int number;
    int parsed = PyArg_Parse(object, "i", &number);
    *(lnr_dtype *)result = parsed ? (lnr_dtype)number : LNR_UNKNOWN_DTYPE;
    return parsed;
}

// A list's items go to `*items`, which the caller frees.
static bool convert_attribute(PyObject *triple, lnr_attribute *attribute, void **items) {
    int kind;
    PyObject *value;
    if (!PyArg_ParseTuple(triple, "O&iO", to_text, &attribute->name, &kind, &value)) {
        return false;
    }
    attribute->kind = (lnr_attribute_kind)kind;
    switch (attribute->kind) {
    case LNR_ATTRIBUTE_FLOAT:
        return to_real(value, &attribute->real);
    case LNR_ATTRIBUTE_INT:
        return to_integer(value, &attribute->integer);
    case LNR_ATTRIBUTE_STRING:
        return to_text(value, (void *)&attribute->string);
    case LNR_ATTRIBUTE_TENSOR:
        return to_tensor(value, (void *)&attribute->tensor);
    case LNR_ATTRIBUTE_FLOATS:
        attribute->reals = *items = convert_list(value, to_real, sizeof(float));
        break;
    case LNR_ATTRIBUTE_INTS:
        attribute->integers = *items = convert_list(value, to_integer, sizeof(int64_t));
        break;
    case LNR_ATTRIBUTE_STRINGS:
        attribute->strings = *items = convert_list(value, to_string, sizeof(lnr_string));
        break;
    case LNR_ATTRIBUTE_TYPE:
        attribute->type = *items = convert_list(value, to_dtype, sizeof(lnr_dtype));
        break;
    case LNR_ATTRIBUTE_DIMS:
        attribute->dims = *items = convert_list(value, to_dim, sizeof(lnr_dim));
        break;
    default:
        PyErr_Format(PyExc_ValueError, "no attribute can be of kind %d", kind);
        return false;
    }
    attribute->count = *items ? PyList_Size(value) : 0;
    return *items != NULL;
}

typedef struct attribute_list {
    lnr_attribute *attributes;
    void **items; // Of each attribute that is a list.
    size_t count;
} attribute_list;

// `*self` needs `release_attributes`, even if this fails.
static bool convert_attributes(PyObject *list, attribute_list *self) {
    size_t count = (size_t)PyList_Size(list);
    self->attributes = PyMem_Calloc(count + 1, sizeof *self->attributes);
    self->items = (void **)PyMem_Calloc(count + 1, sizeof *self->items);
    if (!self->attributes || !self->items) {
        PyErr_NoMemory();
        return false;
    }
    for (; self->count < count; self->count++) {
        PyObject *triple = PyList_GetItem(list, (Py_ssize_t)self->count);
        if (!convert_attribute(triple, &self->attributes[self->count], &self->items[self->count])) {
            return false;
        }
    }
    return true;
}

static void release_attributes(attribute_list *self) {
    for (size_t index = 0; index < self->count; index++) {
        PyMem_Free(self->items[index]);
    }
    PyMem_Free((void *)self->items);
    PyMem_Free(self->attributes);
}

// Building ----------------------------------------------------------------------------------------

static PyObject *build_input(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_graph *graph;
    const char *name;
    int dtype, rank;
    PyObject *sizes;
    if (!PyArg_ParseTuple(arguments, "O&O&iiO", to_graph, &graph, to_text, &name, &dtype, &rank,
                          &sizes)) {
        return NULL;
    }
    lnr_dim *shape = NULL;
    if (sizes != Py_None) {
        shape = convert_list(sizes, to_dim, sizeof *shape);
        if (!shape) {
            return NULL;
        }
    }
    lnr_value *value;
    lnr_status *status = lnr_build_input(graph, name, (lnr_dtype)dtype, rank, shape, &value);
    PyMem_Free(shape);
    return status ? raise_status(status, NULL) : from_address(value);
}

static PyObject *build_constant(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_graph *graph;
    const char *name;
    lnr_tensor *tensor;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", to_graph, &graph, to_text, &name, to_tensor,
                          &tensor)) {
        return NULL;
    }
    lnr_value *value;
    lnr_status *status = lnr_build_constant(graph, name, tensor, &value);
    return status ? raise_status(status, NULL) : from_address(value);
}

static PyObject *build_node(lnr_graph *graph, const char *operator_name, lnr_value *const *inputs,
                            size_t input_count, const lnr_attribute *attributes, size_t count) {
    lnr_value **outputs = (lnr_value **)PyMem_Calloc(count, sizeof *outputs);
    if (!outputs) {
        return PyErr_NoMemory();
    }
    lnr_status *status =
        lnr_build(graph, operator_name, inputs, input_count, attributes, outputs, count);
    PyObject *list = status ? raise_status(status, NULL) : PyList_New(0);
    for (size_t index = 0; list && index < count; index++) {
        append(&list, from_address(outputs[index]));
    }
    PyMem_Free((void *)outputs);
    return list;
}

static PyObject *build(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_graph *graph;
    const char *operator_name;
    PyObject *input_list, *triples, *result = NULL;
    Py_ssize_t output_count;
    if (!PyArg_ParseTuple(arguments, "O&O&OO!n", to_graph, &graph, to_text, &operator_name,
                          &input_list, &PyList_Type, &triples, &output_count)) {
        return NULL;
    }
    attribute_list converted = {0};
    void *inputs = convert_list(input_list, to_address, sizeof(lnr_value *));
    if (inputs && convert_attributes(triples, &converted)) {
        result = build_node(graph, operator_name, inputs, (size_t)PyList_Size(input_list),
                            converted.attributes, (size_t)output_count);
    }
    release_attributes(&converted);
    PyMem_Free(inputs);
    return result;
}

static PyObject *build_output(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_graph *graph;
    lnr_value *value;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", to_graph, &graph, to_address, &value, to_text,
                          &name)) {
        return NULL;
    }
    return from_status(lnr_build_output(graph, value, name));
}

typedef struct attempt {
    PyObject *steps, *result;
} attempt;

static bool take_steps(void *context) {
    attempt *self = context;
    self->result = PyObject_CallNoArgs(self->steps);
    return self->result != NULL;
}

static PyObject *build_atomically(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_graph *graph;
    attempt self = {0};
    if (PyArg_ParseTuple(arguments, "O&O", to_graph, &graph, &self.steps)) {
        lnr_build_atomically(graph, take_steps, &self);
    }
    return self.result;
}

static PyObject *operator_ties_inputs(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *operator_name;
    Py_ssize_t a, b;
    if (!PyArg_ParseTuple(arguments, "O&nn", to_text, &operator_name, &a, &b)) {
        return NULL;
    }
    return PyBool_FromLong(lnr_operator_ties_inputs(operator_name, (size_t)a, (size_t)b));
}

PyMethodDef build_functions[] = {
    {"build_input", build_input, METH_VARARGS},
    {"build_constant", build_constant, METH_VARARGS},
    {"build", build, METH_VARARGS},
    {"build_output", build_output, METH_VARARGS},
    {"build_atomically", build_atomically, METH_VARARGS},
    {"operator_ties_inputs", operator_ties_inputs, METH_VARARGS},
    {NULL},
};
