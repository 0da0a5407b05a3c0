// Calls the shape rule and the kernel of an operator that is written in Python.

#include "native.h"

#include <string.h>

#include "lanner/operator.h"

// What the last callback on this thread raised. The engine calls back on its caller's thread.
static _Thread_local PyObject *callback_error;

PyObject *take_callback_error(void) {
    PyObject *error = callback_error;
    callback_error = NULL;
    return error;
}

// Moves the current exception to `callback_error`.
static lnr_status *keep_error(void) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) {
        PyException_SetTraceback(error, traceback);
    }
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    Py_XDECREF(take_callback_error());
    callback_error = error;
    return lnr_operator_fail("its Python function raised this");
}

// Calls a method of the operator with `inputs`, which it consumes, and gives the list of outputs.
static PyObject *call_method(void *operator_object, const char *method, const lnr_node *node,
                             PyObject *inputs) {
    Py_XDECREF(take_callback_error());
    return inputs ? PyObject_CallMethod(operator_object, method, "NN", from_address(node), inputs)
                  : NULL;
}

// Shape rules -------------------------------------------------------------------------------------

static PyObject *describe_input(const lnr_rule *rule, size_t index) {
    lnr_dtype dtype = lnr_rule_input_dtype(rule, index);
    if (dtype == LNR_UNKNOWN_DTYPE) {
        return Py_NewRef(Py_None);
    }
    int rank = lnr_rule_input_rank(rule, index);
    PyObject *shape = rank < 0 ? Py_NewRef(Py_None) : PyList_New(0);
    for (int axis = 0; shape && axis < rank; axis++) {
        append(&shape, from_dim(lnr_rule_input_size(rule, index, axis)));
    }
    return shape ? Py_BuildValue("iN", (int)dtype, shape) : NULL;
}

static lnr_status *set_output(lnr_rule *rule, size_t index, PyObject *pair) {
    int dtype;
    PyObject *sizes;
    if (!PyArg_ParseTuple(pair, "iO", &dtype, &sizes)) {
        return keep_error();
    }
    if (sizes == Py_None) {
        return lnr_rule_set_output(rule, index, (lnr_dtype)dtype, -1, NULL);
    }
    lnr_dim *shape = convert_list(sizes, to_dim, sizeof *shape);
    lnr_status *status =
        shape ? lnr_rule_set_output(rule, index, (lnr_dtype)dtype, (int)PyList_Size(sizes), shape)
              : keep_error();
    PyMem_Free(shape);
    return status;
}

static lnr_status *call_rule(void *operator_object, const lnr_node *node, lnr_rule *rule) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *inputs = PyList_New(0);
    for (size_t index = 0; inputs && index < lnr_node_input_count(node); index++) {
        append(&inputs, describe_input(rule, index));
    }
    PyObject *outputs = call_method(operator_object, "infer", node, inputs);
    lnr_status *status = outputs ? NULL : keep_error();
    for (Py_ssize_t index = 0; !status && index < PyList_Size(outputs); index++) {
        status = set_output(rule, (size_t)index, PyList_GetItem(outputs, index));
    }
    Py_XDECREF(outputs);
    PyGILState_Release(state);
    return status;
}

// Kernels -----------------------------------------------------------------------------------------

// The package has given the tensor its output's element type.
static lnr_status *fill_output(lnr_work *work, size_t index, PyObject *handle) {
    const lnr_tensor *given;
    if (!to_tensor(handle, (void *)&given)) {
        return keep_error();
    }
    lnr_status *status =
        lnr_work_make_output(work, index, lnr_tensor_rank(given), lnr_tensor_shape(given));
    size_t count = lnr_tensor_count(given);
    if (status || count == 0) {
        return status;
    }
    lnr_dtype dtype = lnr_tensor_dtype(given);
    void *elements = lnr_tensor_data(lnr_work_output(work, index));
    memcpy(elements, lnr_tensor_data(given), count * lnr_dtype_size(dtype));
    for (size_t at = 0; dtype == LNR_STRING && !status && at < count; at++) {
        status = lnr_work_keep_string(work, (lnr_string *)elements + at);
    }
    return status;
}

// The inputs are copies, because a function may keep them, if only in a traceback.
static lnr_status *call_kernel(void *operator_object, const lnr_node *node, lnr_work *work) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *inputs = PyList_New(0);
    for (size_t index = 0; inputs && index < lnr_node_input_count(node); index++) {
        append(&inputs, from_borrowed_tensor(lnr_work_input(work, index)));
    }
    PyObject *outputs = call_method(operator_object, "compute", node, inputs);
    lnr_status *status = outputs ? NULL : keep_error();
    for (Py_ssize_t index = 0; !status && index < PyList_Size(outputs); index++) {
        PyObject *handle = PyList_GetItem(outputs, index);
        status = handle == Py_None ? NULL : fill_output(work, (size_t)index, handle);
    }
    Py_XDECREF(outputs);
    PyGILState_Release(state);
    return status;
}

bool add_operators(lnr_options *options, PyObject *operators) {
    for (Py_ssize_t index = 0; index < PyList_Size(operators); index++) {
        const char *name;
        int is_sized_by_data;
        PyObject *operator_object;
        if (!PyArg_ParseTuple(PyList_GetItem(operators, index), "O&pO", to_text, &name,
                              &is_sized_by_data, &operator_object)) {
            return false;
        }
        unsigned flags = is_sized_by_data ? LNR_OPERATOR_SIZED_BY_DATA : 0;
        lnr_status *status = lnr_options_add_operator(options, name, flags, call_rule, call_kernel,
                                                      operator_object, NULL);
        if (status) {
            raise_status(status, NULL);
            return false;
        }
    }
    return true;
}
