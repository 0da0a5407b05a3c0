// A plug-in for tests, with two devices that live in the host's memory. It is as strict as the
// interface allows: buffers are handles that start full of NaNs, and no work is done until a wait.

#ifndef TOY_H
#define TOY_H

#include "lanner/backend.h"

// A strided array. Its elements are NULL if any of them would lie outside their buffer.
typedef struct toy_array {
    char *elements;
    int rank;
    int64_t size; // Of an element.
    int64_t shape[10], strides[10];
} toy_array;

typedef struct toy_work {
    void (*perform)(const struct toy_work *work);
    toy_array a, b, y;
    float parameter;
    bool dawdles;
} toy_work;

// What tests read and set, through `ctypes`.
typedef struct toy_state {
    // A letter for each call: Allocate, Free, Pin, Upload, Download, Copy, Kernel, Wait, Begin to
    // record, Replay, and reSize. Tests empty it by setting the length to 0.
    char log[1 << 16];
    _Atomic int64_t log_length;
    _Atomic int64_t held;  // The bytes in all buffers.
    _Atomic int64_t lives; // Of buffers, streams, recordings, plans and prepared weights.
    int64_t capacity;      // For `held`, or 0.
    int64_t countdown;     // If positive, the call that brings it to 0 fails.
} toy_state;

extern const lnr_engine *toy_engine;
extern const lnr_device_kernel toy_kernels[];
LNR_API extern toy_state toy;

// Logs a call, and fails if the countdown says so.
lnr_status *toy_call(char letter);

toy_array toy_array_of(const lnr_operand *operand);
lnr_status *toy_enqueue(void *stream, toy_work work);

#endif
