// Turns the engine's tensors into arrays, lists and dicts, as ONNX Runtime gives them.

#include "native.h"

#include <string.h>

static PyObject *storage_type; // Set once, on import.

// The `base` of an array of numbers, to which it lends a tensor's bytes.
typedef struct storage_object {
    PyObject base;
    lnr_tensor *tensor;
    PyObject *owner; // The storage of the container that holds the tensor. If NULL, this owns it.
} storage_object;

static int storage_get_buffer(PyObject *self, Py_buffer *buffer, int flags) {
    const lnr_tensor *tensor = ((storage_object *)self)->tensor;
    size_t size = lnr_tensor_count(tensor) * lnr_dtype_size(lnr_tensor_dtype(tensor));
    return PyBuffer_FillInfo(buffer, self, lnr_tensor_data(tensor), (Py_ssize_t)size, 0, flags);
}

static void storage_free(PyObject *object) {
    storage_object *self = (storage_object *)object;
    if (self->owner) {
        Py_DECREF(self->owner);
    } else {
        lnr_tensor_free(self->tensor);
    }
    free_instance(object);
}

static PyType_Spec storage_spec = {
    .name = "lanner._native.Storage",
    .basicsize = sizeof(storage_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots =
        (PyType_Slot[]){
            {Py_bf_getbuffer, storage_get_buffer},
            {Py_tp_dealloc, storage_free},
            {0, NULL},
        },
};

static PyObject *make_storage(lnr_tensor *tensor, PyObject *owner) {
    storage_object *storage = PyObject_New(storage_object, (PyTypeObject *)storage_type);
    if (storage) {
        storage->tensor = tensor;
        storage->owner = Py_XNewRef(owner);
    }
    return (PyObject *)storage;
}

// What the parts of one result share.
typedef struct conversion {
    PyObject *storage;           // Of the whole result.
    const lnr_tensor *last_keys; // A classifier gives every row the same keys, which are made once.
    PyObject *key_objects;       // A list.
} conversion;

PyObject *from_string(lnr_string string) {
    return PyUnicode_DecodeUTF8(string.data, (Py_ssize_t)string.size, "surrogateescape");
}

static PyObject *from_element(const lnr_tensor *tensor, size_t index) {
    const void *data = lnr_tensor_data(tensor);
    switch (lnr_tensor_dtype(tensor)) {
    case LNR_STRING:
        return from_string(((const lnr_string *)data)[index]);
    case LNR_FLOAT32:
        return PyFloat_FromDouble((double)((const float *)data)[index]);
    case LNR_INT64:
        return PyLong_FromLongLong(((const int64_t *)data)[index]);
    case LNR_UINT64:
        return PyLong_FromUnsignedLongLong(((const uint64_t *)data)[index]);
    case LNR_INT8:
    case LNR_INT16:
    case LNR_INT32:
    case LNR_UINT8:
    case LNR_UINT16:
    case LNR_UINT32:
        return PyLong_FromDouble(lnr_tensor_get(tensor, index));
    default:
        return PyFloat_FromDouble(lnr_tensor_get(tensor, index));
    }
}

static PyObject *from_strings(const lnr_tensor *tensor) {
    PyObject *array = array_like(tensor, Py_None);
    Py_buffer buffer;
    if (!array || PyObject_GetBuffer(array, &buffer, PyBUF_WRITABLE) < 0) {
        Py_XDECREF(array);
        return NULL;
    }
    PyObject **objects = buffer.buf;
    size_t count = lnr_tensor_count(tensor);
    for (size_t index = 0; array && index < count; index++) {
        PyObject *string = from_element(tensor, index);
        if (string) {
            Py_XDECREF(objects[index]);
            objects[index] = string;
        } else {
            Py_CLEAR(array);
        }
    }
    PyBuffer_Release(&buffer);
    return array;
}

static bool same_bytes(const void *a, const void *b, size_t size) {
    return size == 0 || memcmp(a, b, size) == 0;
}

static bool same_keys(const lnr_tensor *a, const lnr_tensor *b) {
    size_t count = lnr_tensor_count(a);
    lnr_dtype dtype = lnr_tensor_dtype(a);
    if (count != lnr_tensor_count(b) || dtype != lnr_tensor_dtype(b)) {
        return false;
    }
    if (dtype != LNR_STRING) {
        return same_bytes(lnr_tensor_data(a), lnr_tensor_data(b), count * lnr_dtype_size(dtype));
    }
    const lnr_string *first = lnr_tensor_data(a), *second = lnr_tensor_data(b);
    for (size_t index = 0; index < count; index++) {
        if (first[index].size != second[index].size ||
            !same_bytes(first[index].data, second[index].data, first[index].size)) {
            return false;
        }
    }
    return true;
}

static PyObject *from_map(conversion *shared, const lnr_tensor *keys, const lnr_tensor *values) {
    size_t count = lnr_tensor_count(keys);
    if (keys != shared->last_keys && !(shared->last_keys && same_keys(keys, shared->last_keys))) {
        Py_XDECREF(shared->key_objects);
        shared->last_keys = keys;
        shared->key_objects = PyList_New(0);
        for (size_t index = 0; shared->key_objects && index < count; index++) {
            append(&shared->key_objects, from_element(keys, index));
        }
    }
    PyObject *map = shared->key_objects ? PyDict_New() : NULL;
    for (size_t index = 0; map && index < count; index++) {
        PyObject *key = PyList_GetItem(shared->key_objects, (Py_ssize_t)index);
        PyObject *value = from_element(values, index);
        if (!value || PyDict_SetItem(map, key, value) < 0) {
            Py_CLEAR(map);
        }
        Py_XDECREF(value);
    }
    return map;
}

static PyObject *from_numbers(const conversion *shared, lnr_tensor *tensor) {
    bool is_whole = tensor == ((storage_object *)shared->storage)->tensor;
    PyObject *storage =
        is_whole ? Py_NewRef(shared->storage) : make_storage(tensor, shared->storage);
    PyObject *array = storage ? array_like(tensor, storage) : NULL;
    Py_XDECREF(storage);
    return array;
}

static PyObject *from_value(conversion *shared, lnr_tensor *tensor);

static PyObject *from_sequence(conversion *shared, lnr_tensor *const *items, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t index = 0; list && index < count; index++) {
        PyObject *item = from_value(shared, items[index]);
        if (!item || PyList_SetItem(list, (Py_ssize_t)index, item) < 0) {
            Py_CLEAR(list);
        }
    }
    return list;
}

static PyObject *from_value(conversion *shared, lnr_tensor *tensor) {
    lnr_tensor *const *items = lnr_tensor_data(tensor);
    switch (lnr_tensor_dtype(tensor)) {
    case LNR_STRING:
        return from_strings(tensor);
    case LNR_SEQUENCE:
        return from_sequence(shared, items, lnr_tensor_count(tensor));
    case LNR_MAP:
        return from_map(shared, items[0], items[1]);
    case LNR_OPTIONAL:
        return lnr_tensor_count(tensor) ? from_value(shared, items[0]) : Py_NewRef(Py_None);
    default:
        return from_numbers(shared, tensor);
    }
}

PyObject *from_new_tensor(lnr_tensor *tensor) {
    conversion shared = {.storage = make_storage(tensor, NULL)};
    if (!shared.storage) {
        lnr_tensor_free(tensor);
        return NULL;
    }
    PyObject *value = from_value(&shared, tensor);
    Py_XDECREF(shared.key_objects);
    Py_DECREF(shared.storage);
    return value;
}

PyObject *from_borrowed_tensor(const lnr_tensor *tensor) {
    size_t element_size = tensor ? lnr_dtype_size(lnr_tensor_dtype(tensor)) : 0;
    if (!element_size) {
        return Py_NewRef(Py_None);
    }
    lnr_tensor *copy;
    lnr_status *status = lnr_tensor_create(lnr_tensor_dtype(tensor), lnr_tensor_rank(tensor),
                                           lnr_tensor_shape(tensor), &copy);
    if (status) {
        return raise_status(status, NULL);
    }
    size_t size = lnr_tensor_count(copy) * element_size;
    if (size) {
        memcpy(lnr_tensor_data(copy), lnr_tensor_data(tensor), size);
    }
    return from_new_tensor(copy);
}

bool results_initialize(void) {
    storage_type = PyType_FromSpec(&storage_spec);
    return storage_type != NULL;
}
