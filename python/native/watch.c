// Lets a run be stopped: by Ctrl-C or another signal's handler, or by `RunOptions.terminate`.

#include "native.h"

#include <time.h>

// Looking takes the GIL, which another thread may hold for milliseconds.
#define SECONDS_BETWEEN_LOOKS 0.1
enum { STEPS_BETWEEN_CLOCKS = 8 };

static unsigned long main_thread; // Only that one runs handlers.

bool watch_initialize(void) {
    PyObject *function = import_attribute("threading", "main_thread");
    PyObject *thread = function ? PyObject_CallNoArgs(function) : NULL;
    PyObject *id = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
    main_thread = id ? PyLong_AsUnsignedLong(id) : 0;
    Py_XDECREF(id);
    Py_XDECREF(thread);
    Py_XDECREF(function);
    return !PyErr_Occurred();
}

watch watch_begin(const char *terminate) {
    return (watch){PyEval_SaveThread(), terminate, PyThread_get_thread_ident() == main_thread};
}

static bool is_time_to_look(watch *watching) {
    if (!watching->heeds_signals || ++watching->steps % STEPS_BETWEEN_CLOCKS) {
        return false;
    }
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const double now = (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
    const bool is_time =
        watching->last_look > 0 && now > watching->last_look + SECONDS_BETWEEN_LOOKS;
    watching->last_look = is_time || watching->last_look == 0 ? now : watching->last_look;
    return is_time;
}

bool watch_should_stop(void *context) {
    watch *watching = context;
    if (is_time_to_look(watching)) {
        PyEval_RestoreThread(watching->thread);
        watching->has_raised = PyErr_CheckSignals() < 0;
        watching->thread = PyEval_SaveThread();
    }
    return watching->has_raised ||
           (watching->terminate && __atomic_load_n(watching->terminate, __ATOMIC_RELAXED));
}

bool watch_end(watch *watching, lnr_status *status) {
    PyEval_RestoreThread(watching->thread);
    if (lnr_status_code(status) != LNR_CANCELLED) {
        return !status || raise_status(status, NULL);
    }
    lnr_status_free(status);
    PyObject *class = watching->has_raised ? NULL : import_attribute("lanner._errors", "Fail");
    if (class) { // Programs know this by ONNX Runtime's words.
        PyErr_SetString(class, "Exiting due to terminate flag being set to true.");
        Py_DECREF(class);
    }
    return false;
}
