// Tensors as capsules: those over an array's memory, and those on a device.

#include "native.h"

static const char tensor_capsule[] = "lanner._native.TensorHandle";

bool is_tensor(PyObject *object) {
    return PyCapsule_IsValid(object, tensor_capsule);
}

int to_tensor(PyObject *object, void *result) {
    lnr_tensor *tensor = PyCapsule_GetPointer(object, tensor_capsule);
    *(lnr_tensor **)result = tensor;
    return tensor != NULL;
}

static void free_wrapped(PyObject *capsule) {
    loans held = PyCapsule_GetContext(capsule);
    return_loans(&held);
}

// The capsule keeps the array alive, and with it the elements.
static PyObject *tensor_wrap(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int dtype;
    PyObject *array;
    if (!PyArg_ParseTuple(arguments, "iO", &dtype, &array)) {
        return NULL;
    }
    loans held = NULL;
    lnr_tensor *tensor;
    value_type type = {{(lnr_dtype)dtype}};
    outcome wrapped = borrow_value(&held, array, type.levels, NULL, &tensor);
    if (wrapped == DECLINED) {
        PyErr_Format(PyExc_ValueError, "the array is not dense, aligned and of its type");
    }
    PyObject *capsule =
        wrapped == ACCEPTED ? PyCapsule_New(tensor, tensor_capsule, free_wrapped) : NULL;
    if (capsule) {
        PyCapsule_SetContext(capsule, held);
    } else {
        return_loans(&held);
    }
    return capsule;
}

static void free_owned(PyObject *capsule) {
    lnr_tensor_free(PyCapsule_GetPointer(capsule, tensor_capsule));
}

PyObject *from_placed_tensor(lnr_tensor *tensor) {
    if (!lnr_tensor_device(tensor)) {
        return from_new_tensor(tensor);
    }
    PyObject *capsule = PyCapsule_New(tensor, tensor_capsule, free_owned);
    if (!capsule) {
        lnr_tensor_free(tensor);
    }
    return capsule;
}

static PyObject *tensor_create(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_device *device;
    int dtype;
    PyObject *sizes;
    if (!PyArg_ParseTuple(arguments, "O&iO!", to_address, &device, &dtype, &PyList_Type, &sizes)) {
        return NULL;
    }
    int rank = (int)Py_MIN(PyList_Size(sizes), INT_MAX);
    int64_t *shape = convert_list(sizes, to_integer, sizeof *shape);
    if (!shape) {
        return NULL;
    }
    lnr_tensor *tensor;
    PyThreadState *thread = PyEval_SaveThread();
    lnr_status *status = lnr_tensor_create_on(device, (lnr_dtype)dtype, rank, shape, &tensor);
    PyEval_RestoreThread(thread);
    PyMem_Free(shape);
    return status ? raise_status(status, NULL) : from_placed_tensor(tensor);
}

static PyObject *tensor_describe(PyObject *Py_UNUSED(module), PyObject *capsule) {
    lnr_tensor *tensor;
    if (!to_tensor(capsule, &tensor)) {
        return NULL;
    }
    return Py_BuildValue("NN", shape_tuple(tensor), from_address(lnr_tensor_device(tensor)));
}

static PyObject *tensor_copy(PyObject *Py_UNUSED(module), PyObject *arguments) {
    lnr_tensor *to, *from;
    if (!PyArg_ParseTuple(arguments, "O&O&", to_tensor, &to, to_tensor, &from)) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    lnr_status *status = lnr_tensor_copy(to, from);
    PyEval_RestoreThread(thread);
    return from_status(status);
}

PyMethodDef tensor_functions[] = {
    {"tensor_wrap", tensor_wrap, METH_VARARGS},
    {"tensor_create", tensor_create, METH_VARARGS},
    {"tensor_describe", tensor_describe, METH_O},
    {"tensor_copy", tensor_copy, METH_VARARGS},
    {NULL},
};
