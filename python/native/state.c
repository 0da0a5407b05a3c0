// Makes states. Each capsule keeps its session alive.

#include "native.h"

static const char state_capsule[] = "lanner._native.StateHandle";

int to_state(PyObject *object, void *result) {
    lnr_state *state = PyCapsule_GetPointer(object, state_capsule);
    *(lnr_state **)result = state;
    return state != NULL;
}

static void free_state(PyObject *capsule) {
    lnr_state_free(PyCapsule_GetPointer(capsule, state_capsule));
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static PyObject *wrap_state(PyObject *session, const char *const *outputs,
                            const char *const *inputs, size_t count) {
    lnr_state *state;
    lnr_status *status =
        lnr_state_create(((session_object *)session)->session, outputs, inputs, count, &state);
    if (status) {
        return raise_status(status, NULL);
    }
    PyObject *capsule = PyCapsule_New(state, state_capsule, free_state);
    if (capsule) {
        PyCapsule_SetContext(capsule, Py_NewRef(session));
    } else {
        lnr_state_free(state);
    }
    return capsule;
}

static PyObject *state_create(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *session, *output_list, *input_list;
    if (!PyArg_ParseTuple(arguments, "OOO", &session, &output_list, &input_list)) {
        return NULL;
    }
    void *outputs = convert_list(output_list, to_text, sizeof(char *));
    void *inputs = outputs ? convert_list(input_list, to_text, sizeof(char *)) : NULL;
    PyObject *capsule =
        inputs ? wrap_state(session, outputs, inputs, (size_t)PyList_Size(input_list)) : NULL;
    PyMem_Free(outputs);
    PyMem_Free(inputs);
    return capsule;
}

static PyObject *state_grows_in_place(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_state *state;
    Py_ssize_t index;
    return PyArg_ParseTuple(arguments, "O&n", to_state, &state, &index)
               ? PyBool_FromLong(lnr_state_grows_in_place(state, (size_t)index))
               : NULL;
}

PyMethodDef state_functions[] = {
    {"state_create", state_create, METH_VARARGS},
    {"state_grows_in_place", state_grows_in_place, METH_VARARGS},
    {NULL},
};
