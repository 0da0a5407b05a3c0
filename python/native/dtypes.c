// Relates the engine's element types to NumPy's arrays.

#include "native.h"

// Set once, on import.
static PyObject *ndarray_type;
static PyObject *numpy_dtypes; // Maps ONNX's number for a type to NumPy's dtype.
static PyObject *dtype_attribute;

static PyObject *numpy_dtype(lnr_dtype dtype) {
    PyObject *number = PyLong_FromLong(dtype);
    PyObject *found = number ? PyObject_GetItem(numpy_dtypes, number) : NULL;
    Py_XDECREF(number);
    return found;
}

// Compares dtypes rather than buffer formats: that is quicker, and ml_dtypes' have no format.
outcome check_array(PyObject *array, lnr_dtype dtype) {
    if ((PyObject *)Py_TYPE(array) != ndarray_type) {
        return DECLINED;
    }
    PyObject *expected = numpy_dtype(dtype);
    PyObject *actual = expected ? PyObject_GetAttr(array, dtype_attribute) : NULL;
    int equal = actual ? PyObject_RichCompareBool(actual, expected, Py_EQ) : -1;
    Py_XDECREF(actual);
    Py_XDECREF(expected);
    return equal < 0 ? FAILED : equal ? ACCEPTED : DECLINED;
}

PyObject *shape_tuple(const lnr_tensor *tensor) {
    int rank = lnr_tensor_rank(tensor);
    const int64_t *sizes = lnr_tensor_shape(tensor);
    PyObject *shape = PyTuple_New(rank);
    for (int axis = 0; shape && axis < rank; axis++) {
        PyObject *size = PyLong_FromLongLong(sizes[axis]);
        if (!size || PyTuple_SetItem(shape, axis, size) < 0) {
            Py_CLEAR(shape);
        }
    }
    return shape;
}

PyObject *array_like(const lnr_tensor *tensor, PyObject *buffer) {
    PyObject *shape = shape_tuple(tensor);
    PyObject *dtype = shape ? numpy_dtype(lnr_tensor_dtype(tensor)) : NULL;
    PyObject *array =
        dtype ? PyObject_CallFunctionObjArgs(ndarray_type, shape, dtype, buffer, NULL) : NULL;
    Py_XDECREF(dtype);
    Py_XDECREF(shape);
    return array;
}

bool dtypes_initialize(void) {
    return (ndarray_type = import_attribute("numpy", "ndarray")) &&
           (numpy_dtypes = import_attribute("lanner._dtypes", "NUMPY_DTYPES")) &&
           (dtype_attribute = PyUnicode_InternFromString("dtype"));
}
