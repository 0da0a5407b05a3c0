// Test doubles of CUDA's and MUSA's drivers and compilers, which run the kernels on PoCL. They test
// Lanner's side only. They are stricter than the real ones: work is done only at a wait, the host
// cannot read a device's address, and any misuse ends the process with a message.
//
// These variables are read at each call, so a test can change them as it goes:
//
//     DOUBLE_LOG         a file that gets a line for each call, which starts with its name
//     DOUBLE_FAIL        "cuMemAlloc_v2 2" makes that function give error 2; "cuMemAlloc_v2 2 5"
//                        does so only at the fifth call since the variable changed
//     DOUBLE_DEVICES     how many there are; 1 by default
//     DOUBLE_RELEASE     the driver's; CUDA_VERSION by default
//     DOUBLE_CAPABILITY  90 by default, and 31 for MUSA
//     DOUBLE_MEMORY      the bytes that a device has; 4 GiB by default
//     DOUBLE_NO_PTX      if it is 1, the driver refuses the PTX that is built in
//     DOUBLE_TEXTS       a folder that gets each text that is compiled
//
// This header is what the double of libcuda exports for the doubles of the libraries over it.

#ifndef TESTS_DEVICES_DOUBLES_DOUBLE_H
#define TESTS_DEVICES_DOUBLES_DOUBLE_H

#include <cuda.h>

// Logs a call, and gives the error that it should fail with, or 0. `note` follows it in the log.
int double_call(const char *name, const char *note);

// A variable's value as a number.
long double_setting(const char *name, long otherwise);

// Ends the process unless the condition holds.
#define DOUBLE_REQUIRE(condition, ...) ((condition) ? (void)0 : double_misuse(__VA_ARGS__))
__attribute__((noreturn, format(printf, 1, 2))) void double_misuse(const char *format, ...);

// This thread's current context, which it must have.
CUcontext double_context(void);

// Puts a function on a stream of the current context, or in the graph that it is capturing. It is
// called in the stream's order with a copy of the arguments.
void double_enqueue(CUstream stream, void (*function)(const void *arguments), const void *arguments,
                    size_t size);

// For such a function: where the host finds these bytes, which must lie in one allocation.
void *double_memory(const void *address, size_t size);

#endif
