// The type `Session`: loads a model and describes its inputs and outputs.

#include "native.h"

// `settings` is a dict of strings.
static bool apply_settings(lnr_options *options, PyObject *settings) {
    PyObject *key, *value;
    for (Py_ssize_t position = 0; PyDict_Next(settings, &position, &key, &value);) {
        const char *key_text, *value_text;
        if (!PyArg_Parse(key, "s", &key_text) || !PyArg_Parse(value, "s", &value_text)) {
            return false;
        }
        lnr_status *status = lnr_options_set(options, key_text, value_text);
        if (status) {
            raise_status(status, NULL);
            return false;
        }
    }
    return true;
}

static bool prepare_graph(PyObject *capsule, const lnr_options *options, lnr_session **session) {
    lnr_graph *graph;
    if (!to_graph(capsule, &graph)) {
        return false;
    }
    PyThreadState *thread = PyEval_SaveThread();
    lnr_status *status = lnr_session_create(graph, options, session);
    PyEval_RestoreThread(thread);
    if (status) {
        raise_status(status, NULL);
        return false;
    }
    return true;
}

// `model` is a graph's capsule, a path if it is a str, and otherwise the model's bytes.
static bool load_model(PyObject *model, const lnr_options *options, lnr_session **session) {
    if (PyCapsule_CheckExact(model)) {
        return prepare_graph(model, options, session);
    }
    bool is_path = PyUnicode_Check(model);
    PyObject *encoded = is_path ? PyUnicode_EncodeFSDefault(model) : Py_NewRef(model);
    char *bytes;
    Py_ssize_t size = 0;
    // Given nowhere to put the size, this refuses a path with a null character in it.
    if (!encoded || PyBytes_AsStringAndSize(encoded, &bytes, is_path ? NULL : &size) < 0) {
        Py_XDECREF(encoded);
        return false;
    }
    PyThreadState *thread = PyEval_SaveThread();
    lnr_status *status = is_path ? lnr_session_load(bytes, options, session)
                                 : lnr_session_load_memory(bytes, (size_t)size, options, session);
    PyEval_RestoreThread(thread);
    Py_DECREF(encoded);
    if (status) {
        raise_status(status, NULL);
        return false;
    }
    return true;
}

static bool index_inputs(session_object *self) {
    size_t count = lnr_session_input_count(self->session);
    self->input_names = PyTuple_New((Py_ssize_t)count);
    bool ok = self->input_names != NULL;
    for (size_t index = 0; ok && index < count; index++) {
        PyObject *name = decode_name(lnr_port_name(lnr_session_input(self->session, index)));
        ok = name && PyTuple_SetItem(self->input_names, (Py_ssize_t)index, name) == 0;
    }
    return ok;
}

static bool index_outputs(session_object *self) {
    self->output_indices = PyDict_New();
    bool ok = self->output_indices != NULL;
    for (size_t index = 0; ok && index < lnr_session_output_count(self->session); index++) {
        PyObject *name = decode_name(lnr_port_name(lnr_session_output(self->session, index)));
        PyObject *number = name ? PyLong_FromSize_t(index) : NULL;
        ok = number && PyDict_SetItem(self->output_indices, name, number) == 0;
        Py_XDECREF(number);
        Py_XDECREF(name);
    }
    return ok;
}

static PyObject *session_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"model", "settings", "operators", NULL};
    PyObject *model, *settings, *operators;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OO!O!", names, &model, &PyDict_Type,
                                     &settings, &PyList_Type, &operators)) {
        return NULL;
    }
    lnr_options *options;
    lnr_status *status = lnr_options_create(&options);
    if (status) {
        return raise_status(status, NULL);
    }
    PyObject *object = PyType_GenericAlloc(type, 0);
    session_object *self = (session_object *)object;
    if (!self || !apply_settings(options, settings) || !add_operators(options, operators) ||
        !load_model(model, options, &self->session) || !index_inputs(self) ||
        !index_outputs(self)) {
        Py_CLEAR(object);
    }
    lnr_options_free(options);
    Py_XDECREF(take_callback_error()); // A load can get past a rule that fails in a subgraph.
    return object;
}

static void session_free(PyObject *object) {
    session_object *self = (session_object *)object;
    lnr_session_free(self->session);
    Py_XDECREF(self->input_names);
    Py_XDECREF(self->output_indices);
    free_instance(object);
}

// Lists each size as an int, as a name, or as None. A free rank gives an empty list, and as in ONNX
// Runtime, so does any container but an optional tensor.
static PyObject *describe_shape(const lnr_port *port) {
    if (lnr_port_dtype(port) == LNR_OPTIONAL && lnr_port_item_dtype(port, 0) != LNR_SEQUENCE &&
        lnr_port_item(port)) {
        port = lnr_port_item(port);
    }
    int rank = lnr_port_item_dtype(port, 0) ? 0 : lnr_port_rank(port);
    PyObject *shape = PyList_New(rank < 0 ? 0 : rank);
    for (int axis = 0; shape && axis < rank; axis++) {
        int64_t size = lnr_port_size(port, axis);
        PyObject *item =
            size >= 0 ? PyLong_FromLongLong(size) : decode_name(lnr_port_size_name(port, axis));
        if (!item || PyList_SetItem(shape, axis, item) < 0) {
            Py_CLEAR(shape);
        }
    }
    return shape;
}

static PyObject *describe_type(const lnr_port *port) {
    value_type type = type_of_port(port);
    PyObject *levels = PyList_New(0);
    for (int depth = 0; depth == 0 || type.levels[depth] != LNR_UNKNOWN_DTYPE; depth++) {
        append(&levels, PyLong_FromLong(type.levels[depth]));
    }
    return levels;
}

static PyObject *describe_port(const lnr_port *port) {
    PyObject *name = decode_name(lnr_port_name(port));
    PyObject *type = name ? describe_type(port) : NULL;
    PyObject *shape = type ? describe_shape(port) : NULL;
    PyObject *has_default = lnr_port_has_default(port) ? Py_True : Py_False;
    PyObject *description = shape ? PyTuple_Pack(4, name, type, shape, has_default) : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(type);
    Py_XDECREF(name);
    return description;
}

static PyObject *describe_ports(const lnr_session *session, size_t count,
                                const lnr_port *(*port_at)(const lnr_session *, size_t)) {
    PyObject *ports = PyList_New((Py_ssize_t)count);
    for (size_t index = 0; ports && index < count; index++) {
        PyObject *port = describe_port(port_at(session, index));
        if (!port || PyList_SetItem(ports, (Py_ssize_t)index, port) < 0) {
            Py_CLEAR(ports);
        }
    }
    return ports;
}

static PyObject *session_inputs(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    const lnr_session *session = ((session_object *)self)->session;
    return describe_ports(session, lnr_session_input_count(session), lnr_session_input);
}

static PyObject *session_outputs(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    const lnr_session *session = ((session_object *)self)->session;
    return describe_ports(session, lnr_session_output_count(session), lnr_session_output);
}

static PyObject *session_property(PyObject *self, PyObject *argument) {
    const char *key;
    if (!PyArg_Parse(argument, "s", &key)) {
        return NULL;
    }
    return decode_name(lnr_session_property(((session_object *)self)->session, key));
}

static PyObject *session_metadata(PyObject *self, PyObject *Py_UNUSED(arguments)) {
    PyObject *entries = PyList_New(0);
    const char *key, *value;
    for (size_t i = 0;
         entries && (key = lnr_session_metadata(((session_object *)self)->session, i, &value));
         i++) {
        append(&entries, Py_BuildValue("NN", decode_name(key), decode_name(value)));
    }
    return entries;
}

static PyMethodDef methods[] = {
    {"inputs", session_inputs, METH_NOARGS},
    {"outputs", session_outputs, METH_NOARGS},
    {"property", session_property, METH_O},
    {"run", (PyCFunction)(void (*)(void))session_run, METH_FASTCALL},
    {"metadata", session_metadata, METH_NOARGS},
    {"calibrate", session_calibrate, METH_VARARGS},
    {NULL},
};

PyType_Spec session_spec = {
    .name = "lanner._native.Session",
    .basicsize = sizeof(session_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    .slots =
        (PyType_Slot[]){
            {Py_tp_new, session_new},
            {Py_tp_dealloc, session_free},
            {Py_tp_methods, methods},
            {0, NULL},
        },
};
