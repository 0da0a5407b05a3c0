// Makes quantizers and their graphs, without the GIL.

#include "native.h"

static const char quantizer_capsule[] = "lanner._native.QuantizerHandle";

int to_quantizer(PyObject *object, void *result) {
    lnr_quantizer *quantizer = PyCapsule_GetPointer(object, quantizer_capsule);
    *(lnr_quantizer **)result = quantizer;
    return quantizer != NULL;
}

static void free_quantizer(PyObject *capsule) {
    lnr_quantizer_free(PyCapsule_GetPointer(capsule, quantizer_capsule));
}

static PyObject *quantizer_create(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_graph *graph;
    const char *method;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_graph, &graph, to_text, &method)) {
        return NULL;
    }
    lnr_quantizer *quantizer;
    PyThreadState *thread = PyEval_SaveThread();
    lnr_status *status = lnr_quantizer_create(graph, method, &quantizer);
    PyEval_RestoreThread(thread);
    if (status) {
        return raise_status(status, NULL);
    }
    PyObject *capsule = PyCapsule_New(quantizer, quantizer_capsule, free_quantizer);
    if (!capsule) {
        lnr_quantizer_free(quantizer);
    }
    return capsule;
}

static PyObject *quantizer_set(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_quantizer *quantizer;
    const char *key, *value;
    return PyArg_ParseTuple(arguments, "O&ss", to_quantizer, &quantizer, &key, &value)
               ? from_status(lnr_quantizer_set(quantizer, key, value))
               : NULL;
}

// An exception, such as that of Ctrl-C, stays set and stops the work.
static bool tell_progress(void *function, size_t done, size_t total) {
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(function, "nn", (Py_ssize_t)done, (Py_ssize_t)total);
    Py_XDECREF(result);
    PyGILState_Release(lock);
    return result != NULL;
}

static PyObject *quantizer_finish(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_quantizer *quantizer;
    PyObject *progress;
    if (!PyArg_ParseTuple(arguments, "O&O", to_quantizer, &quantizer, &progress)) {
        return NULL;
    }
    lnr_graph *graph = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    lnr_status *status = lnr_quantizer_finish(quantizer, tell_progress, progress, &graph);
    PyEval_RestoreThread(thread);
    if (lnr_status_code(status) == LNR_CANCELLED) {
        lnr_status_free(status);
        return NULL;
    }
    return from_new_graph(status, graph);
}

PyMethodDef quantizer_functions[] = {
    {"quantizer_create", quantizer_create, METH_VARARGS},
    {"quantizer_set", quantizer_set, METH_VARARGS},
    {"quantizer_finish", quantizer_finish, METH_VARARGS},
    {NULL},
};
