// What the files of the extension module `lanner._native` share.
//
// The module handles only calls that are in the usual form, as fast as it can. Converting other
// arguments, and saying what is wrong with them, is left to the Python package.

#ifndef LNR_PYTHON_NATIVE_H
#define LNR_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "lanner/quantize.h"

// How an attempt to use a caller's objects as they are has ended.
typedef enum outcome {
    ACCEPTED,
    DECLINED, // They are not in the usual form. No exception is set.
    FAILED,   // An exception is set.
} outcome;

// module.c ----------------------------------------------------------------------------------------

// Gives a new reference to an attribute of a module.
PyObject *import_attribute(const char *module, const char *name);

// Raises the exception that stands for `status`, frees `status` and returns NULL. `input` is the
// name of the input at fault if the message lacks it, and otherwise NULL.
PyObject *raise_status(lnr_status *status, const char *input);

// Makes a str of a name from a model, which need not be valid UTF-8. NULL gives None.
PyObject *decode_name(const char *name);

// Frees an instance of one of the module's types, once it has let go of what it holds.
void free_instance(PyObject *self);

// dtypes.c ----------------------------------------------------------------------------------------

bool dtypes_initialize(void);

// Declines all but a plain ndarray with NumPy's dtype for `dtype`.
outcome check_array(PyObject *array, lnr_dtype dtype);

PyObject *shape_tuple(const lnr_tensor *tensor);

// Makes an ndarray with a tensor's type and shape over `buffer`, or with None over new memory.
PyObject *array_like(const lnr_tensor *tensor, PyObject *buffer);

// feeds.c -----------------------------------------------------------------------------------------

// Tensors over Python's objects, and what keeps those objects in place. NULL is none.
typedef struct loan *loans;

// A value's type from the outside in, as `lnr_port_dtype` and `lnr_port_item_dtype` give it.
typedef struct value_type {
    lnr_dtype levels[6];
} value_type;

value_type type_of_port(const lnr_port *port);

// Makes a tensor that stands for `object` until the loans are returned. The usual forms are a
// dense, aligned ndarray of the type (of str or bytes objects for strings), a list for a sequence,
// a tuple of keys and values for a map, and None or the value for an optional. `input` is as for
// `raise_status`.
outcome borrow_value(loans *held, PyObject *object, const lnr_dtype *levels, const char *input,
                     lnr_tensor **tensor);

void return_loans(loans *held);

// results.c ---------------------------------------------------------------------------------------

bool results_initialize(void);

// Makes an ndarray, a list, a dict or None of `tensor`, which it takes over even if it fails.
// Arrays of numbers are writable, and lie in the tensor's memory.
PyObject *from_new_tensor(lnr_tensor *tensor);

// Makes an array of a copy. Gives None for NULL, or for a type that tensors cannot hold.
PyObject *from_borrowed_tensor(const lnr_tensor *tensor);

PyObject *from_string(lnr_string string);

// session.c ---------------------------------------------------------------------------------------

typedef struct session_object {
    PyObject base;
    lnr_session *session;
    PyObject *input_names;    // A tuple, in the model's order.
    PyObject *output_indices; // A dict from each output's name to its index.
} session_object;

extern PyType_Spec session_spec;

// watch.c -----------------------------------------------------------------------------------------

// The time that a run spends without the GIL, in which it heeds signals and a byte, if it has one.
typedef struct watch {
    PyThreadState *thread;
    const char *terminate;
    bool heeds_signals, has_raised;
    unsigned steps;
    double last_look;
} watch;

bool watch_initialize(void);
watch watch_begin(const char *terminate);
bool watch_should_stop(void *context);

// Takes the GIL back. Unless the run's status is NULL, it raises that and returns false.
bool watch_end(watch *watching, lnr_status *status);

// call.c ------------------------------------------------------------------------------------------

// The methods `run` and `calibrate`, as _native.pyi describes them.
PyObject *session_run(PyObject *self, PyObject *const *arguments, Py_ssize_t count);
PyObject *session_calibrate(PyObject *self, PyObject *arguments);

// state.c and quantize.c, whose handles are capsules
// -----------------------------------------------

int to_state(PyObject *object, void *result);
int to_quantizer(PyObject *object, void *result);

// operators.c -------------------------------------------------------------------------------------

// Adds a list of operators as _native.pyi describes it, or raises and returns false.
bool add_operators(lnr_options *options, PyObject *operators);

// Gives the caller the exception with which this thread's last rule or kernel ended, or NULL.
PyObject *take_callback_error(void);

// handles.c ---------------------------------------------------------------------------------------
//
// A graph is a capsule, a value, a node or a device is its address (None for NULL), and a size is
// the pair of an `lnr_dim`'s members. The package's classes keep a graph alive for as long as its
// parts.

// Stores the C form of an object, or raises and returns 0, as PyArg_ParseTuple's "O&" expects.
typedef int converter(PyObject *object, void *result);
converter to_graph, to_address, to_dim, to_integer, to_real;
converter to_text;   // From bytes, which it borrows, or None.
converter to_string; // An `lnr_string` from bytes or a str, which it borrows.

// Converts a list into an array for PyMem_Free. A zeroed item follows the last.
void *convert_list(PyObject *list, converter *convert, size_t item_size);

// Takes over `graph`, or raises `status` if that is not NULL.
PyObject *from_new_graph(lnr_status *status, lnr_graph *graph);

PyObject *from_borrowed_graph(lnr_graph *graph);
PyObject *from_address(const void *address);
PyObject *from_dim(lnr_dim dim);

// Gives None, or raises `status` if that is not NULL.
PyObject *from_status(lnr_status *status);

// Adds `item` to `*list` and lets go of it. If either is NULL, or memory runs out, clears `*list`.
void append(PyObject **list, PyObject *item);

// tensors.c ---------------------------------------------------------------------------------------

bool is_tensor(PyObject *object);
converter to_tensor;

// Like `from_new_tensor`, but gives a capsule for a tensor on a device.
PyObject *from_placed_tensor(lnr_tensor *tensor);

// The module's functions, as _native.pyi describes them -------------------------------------------

extern PyMethodDef device_functions[], tensor_functions[], state_functions[], quantizer_functions[];
extern PyMethodDef graph_functions[], build_functions[], walk_functions[], dim_functions[];

#endif
