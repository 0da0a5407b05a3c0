// One call of a session: binds the caller's arrays, runs without the GIL, and returns the results.

#include "native.h"

typedef struct call {
    const session_object *owner;
    lnr_binding *inputs;
    loans held; // Keep the inputs alive, should another thread change the feeds.
    size_t input_count;
    lnr_binding *outputs;
    size_t output_count;
    PyObject *places;         // None, or a list that says where each output goes.
    PyObject *trace;          // None, or a list that gets the profile's steps.
    const char *terminate;    // A byte that another thread may set, or NULL.
    lnr_state *state;         // Or NULL.
    lnr_quantizer *quantizer; // That is to be calibrated, or NULL.
} call;

static outcome fail_to_allocate(void) {
    PyErr_NoMemory();
    return FAILED;
}

// `value` is NULL if the feeds lack it. A state says for itself which inputs it can supply.
static outcome bind_input(call *self, const lnr_port *port, PyObject *value) {
    if (!value && (lnr_port_has_default(port) || self->state)) {
        return ACCEPTED;
    }
    lnr_binding *binding = &self->inputs[self->input_count++];
    binding->name = lnr_port_name(port);
    value_type type = type_of_port(port);
    // Only the package has capsules. It passes them in a dict of its own, which keeps them alive.
    if (value && is_tensor(value) && !type.levels[1]) {
        return to_tensor(value, &binding->tensor) ? ACCEPTED : FAILED;
    }
    value = Py_NewRef(value ? value : Py_None);
    outcome result = borrow_value(&self->held, value, type.levels, binding->name, &binding->tensor);
    Py_DECREF(value);
    return result;
}

// Accepts a dict that holds every required input, and nothing but inputs.
static outcome bind_inputs(call *self, PyObject *feeds) {
    if (!PyDict_CheckExact(feeds)) {
        return DECLINED;
    }
    size_t port_count = lnr_session_input_count(self->owner->session);
    self->inputs = PyMem_Calloc(port_count, sizeof *self->inputs);
    if (!self->inputs) {
        return fail_to_allocate();
    }
    Py_ssize_t found = 0;
    for (size_t index = 0; index < port_count; index++) {
        const lnr_port *port = lnr_session_input(self->owner->session, index);
        PyObject *name = PyTuple_GetItem(self->owner->input_names, (Py_ssize_t)index);
        PyObject *value = PyDict_GetItemWithError(feeds, name);
        found += value != NULL;
        outcome result = !value && PyErr_Occurred() ? FAILED : bind_input(self, port, value);
        if (result != ACCEPTED) {
            return result;
        }
    }
    return found == PyDict_Size(feeds) ? ACCEPTED : DECLINED;
}

// Gives the index of the output called `name`, or -1.
static Py_ssize_t find_output(const session_object *owner, PyObject *name) {
    // Looking up a plain str runs no Python code, so it can neither fail nor change the list.
    PyObject *index =
        PyUnicode_CheckExact(name) ? PyDict_GetItem(owner->output_indices, name) : NULL;
    return index ? PyLong_AsSsize_t(index) : -1;
}

// Accepts a list or tuple of outputs' names. None and an empty one stand for every output.
static outcome bind_outputs(call *self, PyObject *names) {
    bool is_list = PyList_CheckExact(names);
    if (names != Py_None && !is_list && !PyTuple_CheckExact(names)) {
        return DECLINED;
    }
    PyObject *(*name_at)(PyObject *, Py_ssize_t) = is_list ? PyList_GetItem : PyTuple_GetItem;
    size_t named = names == Py_None ? 0 : (size_t)PySequence_Size(names);
    size_t count = named ? named : lnr_session_output_count(self->owner->session);
    self->outputs = PyMem_Calloc(count, sizeof *self->outputs);
    if (!self->outputs) {
        return fail_to_allocate();
    }
    self->output_count = count;
    for (Py_ssize_t at = 0; at < (Py_ssize_t)count; at++) {
        Py_ssize_t index = named ? find_output(self->owner, name_at(names, at)) : at;
        if (index < 0) {
            return DECLINED;
        }
        const lnr_port *port = lnr_session_output(self->owner->session, (size_t)index);
        self->outputs[at].name = lnr_port_name(port);
    }
    return ACCEPTED;
}

// A place is a tensor to write to, or the device on which to make one.
static PyObject *place_of(const call *self, size_t output) {
    return self->places == Py_None ? Py_None : PyList_GetItem(self->places, (Py_ssize_t)output);
}

static bool place_outputs(call *self) {
    for (size_t index = 0; index < self->output_count; index++) {
        PyObject *place = place_of(self, index);
        lnr_binding *binding = &self->outputs[index];
        if (!place || !(is_tensor(place) ? to_tensor(place, &binding->tensor)
                                         : to_address(place, &binding->device))) {
            return false;
        }
    }
    return true;
}

// Takes over the run's new tensors, even if it fails.
static PyObject *collect_results(const call *self) {
    PyObject *results = PyList_New(0);
    for (size_t index = 0; index < self->output_count; index++) {
        lnr_tensor *tensor = self->outputs[index].tensor;
        bool is_new = !is_tensor(place_of(self, index));
        if (results) {
            append(&results, is_new ? from_placed_tensor(tensor) : Py_NewRef(Py_None));
        } else if (is_new) {
            lnr_tensor_free(tensor);
        }
    }
    return results;
}

// Takes both references, and gives the dictionary back unless `value` is NULL or cannot be added.
static PyObject *with_item(PyObject *dictionary, const char *key, PyObject *value) {
    if (!value || PyDict_SetItemString(dictionary, key, value) < 0) {
        Py_CLEAR(dictionary);
    }
    Py_XDECREF(value);
    return dictionary;
}

static PyObject *describe_step(const lnr_profile *steps, size_t index) {
    static const char *const texts[] = {"node",  "operator", "kernel", "algorithms",
                                        "shape", "device",   "reason"};
    static const char *const numbers[] = {"start",   "seconds", "flops",
                                          "threads", "phases",  "tasks"};
    PyObject *step = PyDict_New();
    for (size_t at = 0; step && at < sizeof numbers / sizeof *numbers; at++) {
        step = with_item(step, numbers[at],
                         PyFloat_FromDouble(lnr_profile_number(steps, index, numbers[at])));
    }
    for (size_t at = 0; step && at < sizeof texts / sizeof *texts; at++) {
        step = with_item(step, texts[at], decode_name(lnr_profile_text(steps, index, texts[at])));
    }
    return step;
}

// Takes over the profile.
static bool add_steps(PyObject *list, lnr_profile *steps) {
    bool ok = true;
    for (size_t index = 0; ok && index < lnr_profile_step_count(steps); index++) {
        PyObject *step = describe_step(steps, index);
        ok = step && PyList_Append(list, step) == 0;
        Py_XDECREF(step);
    }
    lnr_profile_free(steps);
    return ok;
}

static PyObject *run(call *self) {
    if (!place_outputs(self)) {
        return NULL;
    }
    lnr_profile *steps = NULL;
    watch watching = watch_begin(self->terminate);
    const lnr_run_options options = {sizeof options, self->state,
                                     self->trace == Py_None ? NULL : &steps, watch_should_stop,
                                     &watching};
    lnr_status *status = lnr_session_run_with(self->owner->session, &options, self->inputs,
                                              self->input_count, self->outputs, self->output_count);
    if (!watch_end(&watching, status)) {
        return NULL;
    }
    PyObject *results = collect_results(self);
    if (results && steps && !add_steps(self->trace, steps)) {
        Py_CLEAR(results);
    } else if (!results) {
        lnr_profile_free(steps);
    }
    return results;
}

static PyObject *calibrate(call *self) {
    PyThreadState *thread = PyEval_SaveThread();
    lnr_status *status = lnr_quantizer_calibrate(self->quantizer, self->inputs, self->input_count);
    PyEval_RestoreThread(thread);
    return status ? raise_status(status, NULL) : Py_NewRef(Py_True);
}

static void release(call *self) {
    return_loans(&self->held);
    PyMem_Free(self->inputs);
    PyMem_Free(self->outputs);
}

// Gives what `action` gives for the bound arguments, or None if they are declined.
static PyObject *perform(PyObject *(*action)(call *), call self, PyObject *names, PyObject *feeds) {
    outcome bound = bind_outputs(&self, names);
    if (bound == ACCEPTED) {
        bound = bind_inputs(&self, feeds);
    }
    PyObject *result = bound == ACCEPTED   ? action(&self)
                       : bound == DECLINED ? Py_NewRef(Py_None)
                                           : NULL;
    release(&self);
    return result;
}

PyObject *session_run(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    enum { NAMES, FEEDS, PLACES, STATE, TERMINATE, TRACE, COUNT };
    if (count != COUNT) {
        return PyErr_Format(PyExc_TypeError, "run() takes %d arguments, but got %zd", COUNT, count);
    }
    call begun = {
        .owner = (session_object *)self, .places = arguments[PLACES], .trace = arguments[TRACE]};
    if (arguments[TERMINATE] != Py_None) {
        begun.terminate = PyByteArray_AsString(arguments[TERMINATE]);
    }
    return arguments[STATE] == Py_None || to_state(arguments[STATE], (void *)&begun.state)
               ? perform(run, begun, arguments[NAMES], arguments[FEEDS])
               : NULL;
}

PyObject *session_calibrate(PyObject *self, PyObject *arguments) {
    call begun = {.owner = (session_object *)self};
    PyObject *feeds;
    return PyArg_ParseTuple(arguments, "O&O", to_quantizer, &begun.quantizer, &feeds)
               ? perform(calibrate, begun, Py_None, feeds)
               : NULL;
}
