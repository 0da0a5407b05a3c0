// Lists the back ends and their devices. What may load a library or a driver releases the GIL.

#include "native.h"

static PyObject *plugin_load(PyObject *Py_UNUSED(module), PyObject *argument) {
    const char *path;
    if (!PyArg_Parse(argument, "y", &path)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    lnr_status *status = lnr_plugin_load(path);
    PyEval_RestoreThread(thread);
    return from_status(status);
}

static PyObject *backends(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    PyObject *list = PyList_New(0);
    for (size_t index = 0; list && lnr_backend_property(index, "name"); index++) {
        append(&list, Py_BuildValue("NN", decode_name(lnr_backend_property(index, "provider")),
                                    decode_name(lnr_backend_property(index, "name"))));
    }
    return list;
}

static PyObject *device_find(PyObject *Py_UNUSED(module), PyObject *argument) {
    const char *name;
    if (!PyArg_Parse(argument, "s", &name)) {
        return NULL;
    }
    lnr_device *device;
    PyThreadState *thread = PyEval_SaveThread();
    lnr_status *status = lnr_device_find(name, &device);
    PyEval_RestoreThread(thread);
    return status ? raise_status(status, NULL) : from_address(device);
}

static PyObject *device_property(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_device *device;
    const char *key;
    if (!PyArg_ParseTuple(arguments, "O&s", to_address, &device, &key)) {
        return NULL;
    }
    const char *value = lnr_device_property(device, key);
    return value ? decode_name(value) : PyErr_Format(PyExc_KeyError, "%s", key);
}

static PyObject *device_operators(PyObject *Py_UNUSED(module), PyObject *argument) {
    lnr_device *device;
    if (!to_address(argument, &device)) {
        return NULL;
    }
    PyObject *list = PyList_New(0);
    for (size_t index = 0; list && lnr_device_operator(device, index); index++) {
        append(&list, decode_name(lnr_device_operator(device, index)));
    }
    return list;
}

static PyObject *set_memory_limit(PyObject *Py_UNUSED(module), PyObject *argument) {
    size_t bytes = PyLong_AsSize_t(argument);
    if (PyErr_Occurred()) {
        return NULL;
    }
    lnr_set_memory_limit(bytes);
    return Py_NewRef(Py_None);
}

PyMethodDef device_functions[] = {
    {"set_memory_limit", set_memory_limit, METH_O},
    {"plugin_load", plugin_load, METH_O},
    {"backends", backends, METH_NOARGS},
    {"device_find", device_find, METH_O},
    {"device_property", device_property, METH_VARARGS},
    {"device_operators", device_operators, METH_O},
    {NULL},
};
