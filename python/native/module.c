// The module's entry point, and the helpers that turn the engine's text and statuses into objects.

#include "native.h"

#include <string.h>

static PyObject *class_for_code; // Set once, on import.

PyObject *import_attribute(const char *module, const char *name) {
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *attribute = imported ? PyObject_GetAttrString(imported, name) : NULL;
    Py_XDECREF(imported);
    return attribute;
}

// Raises the exception of a user's function again, with a note that names the node.
static bool raise_callback_error(const lnr_status *status) {
    PyObject *error = take_callback_error();
    bool is_cause = error && lnr_status_code(status) == LNR_OPERATOR_FAILED;
    if (is_cause) {
        PyObject *note = decode_name(lnr_status_message(status));
        Py_XDECREF(note ? PyObject_CallMethod(error, "add_note", "N", note) : NULL);
        PyErr_Clear();
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    }
    Py_XDECREF(error);
    return is_cause;
}

PyObject *raise_status(lnr_status *status, const char *input) {
    if (raise_callback_error(status)) {
        lnr_status_free(status);
        return NULL;
    }
    PyObject *class = PyObject_CallFunction(class_for_code, "i", (int)lnr_status_code(status));
    // "%s" replaces what is not UTF-8, which a path or a name from a file may be.
    if (class && input) {
        PyErr_Format(class, "input \"%s\": %s", input, lnr_status_message(status));
    } else if (class) {
        PyErr_Format(class, "%s", lnr_status_message(status));
    }
    Py_XDECREF(class);
    lnr_status_free(status);
    return NULL;
}

PyObject *decode_name(const char *name) {
    return name ? from_string((lnr_string){name, strlen(name)}) : Py_NewRef(Py_None);
}

void free_instance(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "lanner._native",
    .m_doc = "The engine, behind the classes of the package `lanner`.",
    .m_size = -1,
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    class_for_code = import_attribute("lanner._errors", "class_for_code");
    if (!class_for_code || !dtypes_initialize() || !results_initialize() || !watch_initialize()) {
        return NULL;
    }
    PyObject *session_type = PyType_FromSpec(&session_spec);
    PyObject *module = session_type ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddObjectRef(module, "Session", session_type) < 0 ||
                   PyModule_AddFunctions(module, device_functions) < 0 ||
                   PyModule_AddFunctions(module, tensor_functions) < 0 ||
                   PyModule_AddFunctions(module, state_functions) < 0 ||
                   PyModule_AddFunctions(module, quantizer_functions) < 0 ||
                   PyModule_AddFunctions(module, graph_functions) < 0 ||
                   PyModule_AddFunctions(module, build_functions) < 0 ||
                   PyModule_AddFunctions(module, walk_functions) < 0 ||
                   PyModule_AddFunctions(module, dim_functions) < 0 ||
                   PyModule_AddStringConstant(module, "VERSION", lnr_version()) < 0)) {
        Py_CLEAR(module);
    }
    Py_XDECREF(session_type);
    return module;
}
