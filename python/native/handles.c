// Converts graphs, their parts and lists of them between their C and Python forms.

#include "native.h"

static const char graph_capsule[] = "lanner._native.GraphHandle";

int to_graph(PyObject *object, void *result) {
    lnr_graph *graph = PyCapsule_GetPointer(object, graph_capsule);
    *(lnr_graph **)result = graph;
    return graph != NULL;
}

int to_address(PyObject *object, void *result) {
    void *address = object == Py_None ? NULL : PyLong_AsVoidPtr(object);
    *(void **)result = address;
    return address || !PyErr_Occurred();
}

int to_dim(PyObject *object, void *result) {
    lnr_dim *dim = result;
    return PyArg_ParseTuple(object, "O&O&", to_integer, &dim->value, to_address, &dim->expr);
}

int to_integer(PyObject *object, void *result) {
    int64_t integer = PyLong_AsLongLong(object);
    *(int64_t *)result = integer;
    return integer != -1 || !PyErr_Occurred();
}

int to_real(PyObject *object, void *result) {
    return PyArg_Parse(object, "f", result);
}

int to_text(PyObject *object, void *result) {
    *(char **)result = NULL;
    return object == Py_None || PyBytes_AsStringAndSize(object, (char **)result, NULL) == 0;
}

int to_string(PyObject *object, void *result) {
    lnr_string *string = result;
    Py_ssize_t size = 0;
    char *bytes = NULL;
    if (PyUnicode_Check(object)) {
        string->data = PyUnicode_AsUTF8AndSize(object, &size);
    } else {
        string->data = PyBytes_AsStringAndSize(object, &bytes, &size) == 0 ? bytes : NULL;
    }
    string->size = (size_t)size;
    return string->data != NULL;
}

void *convert_list(PyObject *list, converter *convert, size_t item_size) {
    Py_ssize_t count = PyList_Size(list);
    if (count < 0) {
        return NULL;
    }
    char *items = PyMem_Calloc((size_t)count + 1, item_size);
    if (!items) {
        return PyErr_NoMemory();
    }
    for (Py_ssize_t index = 0; index < count; index++) {
        if (!convert(PyList_GetItem(list, index), items + (size_t)index * item_size)) {
            PyMem_Free(items);
            return NULL;
        }
    }
    return items;
}

static void free_graph(PyObject *capsule) {
    lnr_graph_free(PyCapsule_GetPointer(capsule, graph_capsule));
}

PyObject *from_new_graph(lnr_status *status, lnr_graph *graph) {
    if (status) {
        return raise_status(status, NULL);
    }
    PyObject *capsule = PyCapsule_New(graph, graph_capsule, free_graph);
    if (!capsule) {
        lnr_graph_free(graph);
    }
    return capsule;
}

PyObject *from_borrowed_graph(lnr_graph *graph) {
    return graph ? PyCapsule_New(graph, graph_capsule, NULL) : Py_NewRef(Py_None);
}

PyObject *from_address(const void *address) {
    return address ? PyLong_FromSize_t((uintptr_t)address) : Py_NewRef(Py_None);
}

PyObject *from_dim(lnr_dim dim) {
    return Py_BuildValue("LN", (long long)dim.value, from_address(dim.expr));
}

PyObject *from_status(lnr_status *status) {
    return status ? raise_status(status, NULL) : Py_NewRef(Py_None);
}

void append(PyObject **list, PyObject *item) {
    if (*list && (!item || PyList_Append(*list, item) < 0)) {
        Py_CLEAR(*list);
    }
    Py_XDECREF(item);
}
