// Makes tensors over Python's arrays, strings and lists, without copying elements or characters.

#include "native.h"

struct loan {
    struct loan *earlier;
    lnr_tensor *tensor;
    Py_buffer buffer; // Of an array.
    PyObject *items;  // A tuple of the strings or items, which no other thread can then take away.
};

static struct loan *add_loan(loans *held) {
    struct loan *loan = PyMem_Calloc(1, sizeof *loan);
    if (!loan) {
        PyErr_NoMemory();
        return NULL;
    }
    loan->earlier = *held;
    *held = loan;
    return loan;
}

void return_loans(loans *held) {
    while (*held) {
        struct loan *loan = *held;
        *held = loan->earlier;
        lnr_tensor_free(loan->tensor);
        PyBuffer_Release(&loan->buffer);
        Py_XDECREF(loan->items);
        PyMem_Free(loan);
    }
}

static outcome outcome_of(lnr_status *status, const char *input) {
    if (status) {
        raise_status(status, input);
        return FAILED;
    }
    return ACCEPTED;
}

// Drops the exception that says what is unusual about an object.
static outcome decline(void) {
    if (PyErr_ExceptionMatches(PyExc_MemoryError)) {
        return FAILED;
    }
    PyErr_Clear();
    return DECLINED;
}

// Points the loan's tensor at the characters of the objects in its buffer.
static outcome borrow_strings(struct loan *loan) {
    Py_ssize_t count = (Py_ssize_t)lnr_tensor_count(loan->tensor);
    loan->items = PyTuple_New(count);
    if (!loan->items) {
        return FAILED;
    }
    PyObject *const *objects = loan->buffer.buf;
    lnr_string *strings = lnr_tensor_data(loan->tensor);
    for (Py_ssize_t index = 0; index < count; index++) {
        PyObject *object = objects[index] ? objects[index] : Py_None;
        PyTuple_SetItem(loan->items, index, Py_NewRef(object));
        if (!to_string(object, &strings[index])) {
            return decline();
        }
    }
    return ACCEPTED;
}

static outcome borrow_array(struct loan *loan, PyObject *array, lnr_dtype dtype,
                            const char *input) {
    outcome result = check_array(array, dtype);
    if (result != ACCEPTED) {
        return result;
    }
    Py_buffer *buffer = &loan->buffer;
    if (PyObject_GetBuffer(array, buffer, PyBUF_ND) < 0) {
        return decline(); // The array is strided.
    }
    if (buffer->len > 0 && (uintptr_t)buffer->buf % (size_t)buffer->itemsize != 0) {
        return DECLINED;
    }
    int64_t shape[PyBUF_MAX_NDIM];
    for (int axis = 0; axis < buffer->ndim; axis++) {
        shape[axis] = buffer->shape[axis];
    }
    if (dtype == LNR_STRING) {
        result = outcome_of(lnr_tensor_create(dtype, buffer->ndim, shape, &loan->tensor), input);
        return result == ACCEPTED ? borrow_strings(loan) : result;
    }
    // NumPy calls an empty array aligned wherever it lies, so its address is not passed on.
    static const max_align_t no_elements;
    const void *data = buffer->len > 0 ? buffer->buf : &no_elements;
    return outcome_of(lnr_tensor_wrap(dtype, buffer->ndim, shape, data, &loan->tensor), input);
}

static outcome list_items(PyObject *object, lnr_dtype container, PyObject **items) {
    if (container == LNR_OPTIONAL) {
        *items = object == Py_None ? PyTuple_New(0) : PyTuple_Pack(1, object);
    } else if (container == LNR_SEQUENCE && PyList_CheckExact(object)) {
        *items = PyList_AsTuple(object);
    } else if (container == LNR_MAP && PyTuple_CheckExact(object) && PyTuple_Size(object) == 2) {
        *items = Py_NewRef(object);
    } else {
        return DECLINED;
    }
    return *items ? ACCEPTED : FAILED;
}

static outcome borrow_items(loans *held, struct loan *loan, PyObject *object,
                            const lnr_dtype *levels, const char *input) {
    outcome result = list_items(object, levels[0], &loan->items);
    if (result != ACCEPTED) {
        return result;
    }
    int64_t count = PyTuple_Size(loan->items);
    result = outcome_of(lnr_tensor_create(levels[0], 1, &count, &loan->tensor), input);
    for (Py_ssize_t index = 0; result == ACCEPTED && index < count; index++) {
        lnr_tensor **items = lnr_tensor_data(loan->tensor);
        const lnr_dtype *inner = levels + 1 + (levels[0] == LNR_MAP ? index : 0);
        result =
            borrow_value(held, PyTuple_GetItem(loan->items, index), inner, input, &items[index]);
    }
    return result;
}

outcome borrow_value(loans *held, PyObject *object, const lnr_dtype *levels, const char *input,
                     lnr_tensor **tensor) {
    struct loan *loan = add_loan(held);
    if (!loan) {
        return FAILED;
    }
    bool is_container = *levels == LNR_SEQUENCE || *levels == LNR_MAP || *levels == LNR_OPTIONAL;
    outcome result = is_container ? borrow_items(held, loan, object, levels, input)
                                  : borrow_array(loan, object, *levels, input);
    *tensor = loan->tensor;
    return result;
}

value_type type_of_port(const lnr_port *port) {
    value_type type = {{lnr_port_dtype(port)}};
    // The last two stay unknown: even a map in the deepest place is followed by two levels.
    int depth_limit = (int)(sizeof type.levels / sizeof *type.levels) - 3;
    for (int depth = 0; depth < depth_limit && type.levels[depth]; depth++) {
        type.levels[depth + 1] = lnr_port_item_dtype(port, depth);
    }
    return type;
}
