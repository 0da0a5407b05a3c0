// Lanner's C interface: load an ONNX model and run it.
//
// A function that can fail returns a status, which is NULL on success. On failure it sets none of
// its results. Each `*_free` accepts NULL. The library never prints, exits or aborts.

#ifndef LANNER_LANNER_H
#define LANNER_LANNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LNR_VERSION "0.1.0"

#if defined(__GNUC__)
#define LNR_API __attribute__((visibility("default")))
#define LNR_MUST_USE __attribute__((warn_unused_result))
#else
#define LNR_API
#define LNR_MUST_USE
#endif

#ifdef __cplusplus
extern "C" {
#endif

// The version of the library in use, which may be newer than this header's LNR_VERSION.
LNR_API const char *lnr_version(void);

// Statuses ----------------------------------------------------------------------------------------

typedef struct lnr_status lnr_status;

// Later versions may add codes.
typedef enum lnr_code {
    LNR_OK = 0,
    LNR_INVALID_ARGUMENT = 1, // An option, a name or a tensor that the caller passed is wrong.
    LNR_NO_SUCH_FILE = 2,
    LNR_IO_ERROR = 3,      // A file could not be read or written.
    LNR_INVALID_FILE = 4,  // The bytes are truncated, or in another format.
    LNR_INVALID_GRAPH = 5, // The model breaks a rule of ONNX.
    LNR_UNSUPPORTED = 6,   // The model is valid, but needs something that Lanner lacks.
    LNR_OUT_OF_MEMORY = 7,
    LNR_OPERATOR_FAILED = 8, // An operator that the caller added gave up, or broke its contract.
    LNR_NO_SUCH_DEVICE = 9,  // The device, its driver or its plug-in is missing.
    LNR_DEVICE_FAILED = 10,  // A driver gave an error, or a kernel did not compile.
    LNR_CANCELLED = 11,      // The caller asked for the work to stop.
} lnr_code;

LNR_API lnr_code lnr_status_code(const lnr_status *status);

// Says where the fault is, what was found and what was expected. Lives as long as `status`.
LNR_API const char *lnr_status_message(const lnr_status *status);

LNR_API void lnr_status_free(lnr_status *status);

// Memory ------------------------------------------------------------------------------------------

// Caps what the library holds of the host's memory at one time, for the whole process. A call that
// would go past that fails with LNR_OUT_OF_MEMORY. 0, the default, is no cap.
LNR_API void lnr_set_memory_limit(size_t bytes);

// Tensors -----------------------------------------------------------------------------------------

// The types of element that tensors can hold, numbered as in ONNX. A port may report another of
// ONNX's numbers, and later versions may add more. An element of fewer than 8 bits takes a whole
// byte, and lies in its low bits.
typedef enum lnr_dtype {
    LNR_UNKNOWN_DTYPE = 0,
    LNR_FLOAT32 = 1,
    LNR_UINT8 = 2,
    LNR_INT8 = 3,
    LNR_UINT16 = 4,
    LNR_INT16 = 5,
    LNR_INT32 = 6,
    LNR_INT64 = 7,
    LNR_STRING = 8, // Each element is an `lnr_string`.
    LNR_BOOL = 9,
    LNR_FLOAT16 = 10,
    LNR_FLOAT64 = 11,
    LNR_UINT32 = 12,
    LNR_UINT64 = 13,
    LNR_COMPLEX64 = 14,
    LNR_COMPLEX128 = 15,
    LNR_BFLOAT16 = 16,
    LNR_FLOAT8_E4M3FN = 17,
    LNR_FLOAT8_E4M3FNUZ = 18,
    LNR_FLOAT8_E5M2 = 19,
    LNR_FLOAT8_E5M2FNUZ = 20,
    LNR_UINT4 = 21,
    LNR_INT4 = 22,
    LNR_FLOAT4_E2M1 = 23,
    LNR_FLOAT8_E8M0 = 24,
    LNR_UINT2 = 25,
    LNR_INT2 = 26,
    LNR_FLOAT6_E2M3 = 27,
    LNR_FLOAT6_E3M2 = 28,

    // ONNX's other values are vectors whose elements, or items, are each an `lnr_tensor *`.
    LNR_SEQUENCE = 1021, // Any number of items.
    LNR_MAP = 1022,      // Two items: a vector of keys, and a vector of their values.
    LNR_OPTIONAL = 1023, // One item, or none.

    LNR_DTYPE_LIMIT = 0x7fffffff, // Not a type: it keeps every later number in range for C++.
} lnr_dtype;

// NumPy's name for the type, such as "float32"; "unknown" if it has none.
LNR_API const char *lnr_dtype_name(lnr_dtype dtype);

// The bytes in one element, or 0 for a type that tensors cannot hold.
LNR_API size_t lnr_dtype_size(lnr_dtype dtype);

// UTF-8 text, which need not end in a zero. `data` may be NULL if `size` is 0.
typedef struct lnr_string {
    const char *data;
    size_t size;
} lnr_string;

// A dense array in row-major order.
//
// The characters of a string and the items of a sequence, map or optional are only pointed at. In a
// tensor that the caller fills they stay the caller's. One that Lanner fills, such as a result, has
// its own copies, which are freed with it.
typedef struct lnr_tensor lnr_tensor;

// Makes a tensor of zeros.
LNR_API LNR_MUST_USE lnr_status *lnr_tensor_create(lnr_dtype dtype, int rank, const int64_t *shape,
                                                   lnr_tensor **tensor);

// Makes a tensor over the caller's buffer, without a copy. `data` must be aligned to the element
// size and outlive the tensor. It is written only if the tensor is bound to an output.
LNR_API LNR_MUST_USE lnr_status *lnr_tensor_wrap(lnr_dtype dtype, int rank, const int64_t *shape,
                                                 const void *data, lnr_tensor **tensor);

// Reads a NumPy `.npy` file or a serialised ONNX TensorProto. The content tells which it is.
LNR_API LNR_MUST_USE lnr_status *lnr_tensor_load(const char *path, lnr_tensor **tensor);

// Writes a TensorProto if `path` ends in ".pb", and otherwise a `.npy` file, which cannot hold the
// floats of 8 bits and fewer or the integers of 4 and 2. Neither holds a sequence, a map or an
// optional. A failure leaves any earlier file as it was.
LNR_API LNR_MUST_USE lnr_status *lnr_tensor_save(const lnr_tensor *tensor, const char *path);

LNR_API lnr_dtype lnr_tensor_dtype(const lnr_tensor *tensor);
LNR_API int lnr_tensor_rank(const lnr_tensor *tensor);
LNR_API const int64_t *lnr_tensor_shape(const lnr_tensor *tensor);
LNR_API size_t lnr_tensor_count(const lnr_tensor *tensor); // Of elements.
LNR_API void *lnr_tensor_data(const lnr_tensor *tensor);

// Reads and writes one real number, whatever its type. `index` must be below the count. A string,
// a complex number or an item reads as NaN, and is left as it is by a write.
LNR_API double lnr_tensor_get(const lnr_tensor *tensor, size_t index);
LNR_API void lnr_tensor_set(lnr_tensor *tensor, size_t index, double value);

LNR_API void lnr_tensor_free(lnr_tensor *tensor);

// Devices -----------------------------------------------------------------------------------------

// Something that runs models. It lasts until the process ends.
typedef struct lnr_device lnr_device;

// Adds the back end in a shared library, as lanner/backend.h describes. Loading one again does
// nothing. Those in LANNER_PLUGINS, a list of paths like PATH, are loaded without this.
LNR_API LNR_MUST_USE lnr_status *lnr_plugin_load(const char *path);

// The back ends, whether or not they have a device: "cpu", "reference", "cuda", "musa", "opencl"
// and then the plug-ins. Gives NULL for an unknown index or key. The keys are "name" and "provider"
// (ONNX Runtime's kind of name, such as "CUDAExecutionProvider"). This opens no driver.
LNR_API const char *lnr_backend_property(size_t index, const char *key);

// Counts a back end's devices, or fails with LNR_NO_SUCH_DEVICE and says why it has none.
LNR_API LNR_MUST_USE lnr_status *lnr_device_count(const char *backend, size_t *count);

// Finds a device by a name such as "cuda:1". A back end's name alone means its first device that is
// not a CPU, or failing that its first. "opencl:cpu" means its first that is one.
LNR_API LNR_MUST_USE lnr_status *lnr_device_find(const char *name, lnr_device **device);

// Gives NULL for an unknown key. The keys are "name" (such as "cuda:1" or "cpu"), "backend",
// "description", "driver", "memory" (in bytes, or "0" if that is not known) and "kind": "host" for
// "cpu" and "reference", "cpu" for the same processor behind a driver, and otherwise "accelerator".
LNR_API const char *lnr_device_property(const lnr_device *device, const char *key);

// The operator of one of the device's kernels, or NULL past the last. The host lists none.
LNR_API const char *lnr_device_operator(const lnr_device *device, size_t index);

// Makes a tensor of zeros on a device, or for NULL on the host. Strings and containers can only be
// on the host. Any session takes the tensor as an input or an output. Until it is copied to the
// host, `lnr_tensor_data` gives NULL, `lnr_tensor_get` NaN, and other readers fail.
LNR_API LNR_MUST_USE lnr_status *lnr_tensor_create_on(lnr_device *device, lnr_dtype dtype, int rank,
                                                      const int64_t *shape, lnr_tensor **tensor);

// NULL for a tensor on the host.
LNR_API lnr_device *lnr_tensor_device(const lnr_tensor *tensor);

// Copies between two tensors of one type and shape, wherever each is, and waits until that is done.
LNR_API LNR_MUST_USE lnr_status *lnr_tensor_copy(lnr_tensor *to, const lnr_tensor *from);

// Ports -------------------------------------------------------------------------------------------

// One input or output of a model, as its file declares it. Lives as long as its owner.
typedef struct lnr_port lnr_port;

LNR_API const char *lnr_port_name(const lnr_port *port);
LNR_API lnr_dtype lnr_port_dtype(const lnr_port *port);

// What a sequence, map or optional holds, from the outside in, and then LNR_UNKNOWN_DTYPE. For a
// sequence of maps, 0 gives LNR_MAP, 1 the type of the keys, and 2 that of the values.
LNR_API lnr_dtype lnr_port_item_dtype(const lnr_port *port, int depth);

// Describes the tensors inside a sequence or an optional, if the file gives them a rank. Otherwise
// it gives NULL.
LNR_API const lnr_port *lnr_port_item(const lnr_port *port);

// The number of axes, or -1 if it is free.
LNR_API int lnr_port_rank(const lnr_port *port);

// The size of an axis, or -1 if it is free.
LNR_API int64_t lnr_port_size(const lnr_port *port, int axis);

// The name of a free size, such as "batch", or NULL if it has none.
LNR_API const char *lnr_port_size_name(const lnr_port *port, int axis);

// Whether an input has an initializer, so that a run may leave it out.
LNR_API bool lnr_port_has_default(const lnr_port *port);

// Sessions ----------------------------------------------------------------------------------------

// Settings for loading a model, as pairs of strings:
//
//   "threads"     The most threads that one run uses. "0", the default, means every available CPU.
//   "device"      "cpu" (the default), "reference" for the slow, plain kernels, or any other name
//                 that `lnr_device_find` takes. What that device does not run is left to the CPU.
//   "fallback"    "allow" (the default), or "forbid" to make leaving it there an error. Arithmetic
//                 on shapes and the steering of If, Loop and Scan always stay on the host.
//   "optimize"    "all" (the default), "basic" (only remove and fold nodes) or "none".
//   "winograd"    "on" (the default), or "off" for the CPU to take every convolution directly.
//   "weights"     "private" (the default), or "shared" to read those that need no packing from the
//                 mapped file, whose pages processes share. Writing to the file then changes the
//                 results, and truncating it kills the process with SIGBUS.
//   "tune"        "on" times a device's algorithms for each new shape. The default is "off".
//   "cache"       A file that keeps the winners and the device's compiled kernels.
//   "algorithm"   One that every kernel of the device is to use if it can.
//   "size.NAME"   Fixes the inputs' free sizes that have this name or denotation, if there are any.
//   "device.KEY"  A setting for the device's back end, such as "device.tf32".
typedef struct lnr_options lnr_options;

LNR_API LNR_MUST_USE lnr_status *lnr_options_create(lnr_options **options);
LNR_API LNR_MUST_USE lnr_status *lnr_options_set(lnr_options *options, const char *key,
                                                 const char *value);
LNR_API void lnr_options_free(lnr_options *options);

// A model that is ready to run.
typedef struct lnr_session lnr_session;

// Loads a model. `options` may be NULL. Neither they nor the file are needed afterwards, unless the
// weights are shared.
LNR_API LNR_MUST_USE lnr_status *lnr_session_load(const char *path, const lnr_options *options,
                                                  lnr_session **session);

// Loads a model that has no external data from memory, which is not needed afterwards.
LNR_API LNR_MUST_USE lnr_status *lnr_session_load_memory(const void *bytes, size_t size,
                                                         const lnr_options *options,
                                                         lnr_session **session);

// No run may be in progress. Tensors that runs returned stay valid.
LNR_API void lnr_session_free(lnr_session *session);

// The model's inputs and outputs, in the file's order. An index out of range gives NULL.
LNR_API size_t lnr_session_input_count(const lnr_session *session);
LNR_API const lnr_port *lnr_session_input(const lnr_session *session, size_t index);
LNR_API size_t lnr_session_output_count(const lnr_session *session);
LNR_API const lnr_port *lnr_session_output(const lnr_session *session, size_t index);

// Describes how the session runs, or gives NULL for an unknown key. The keys are "device",
// "threads", "isa" (the instruction set of the CPU's tuned kernels) and "warning" (why the cache
// file is of no use, or nothing). What the model says of itself is under "producer", "domain",
// "version", "description", "graph_name" and "graph_description", each of which may be empty.
LNR_API const char *lnr_session_property(const lnr_session *session, const char *key);

// Gives the key of one of the model's own entries of metadata and stores its value, or gives NULL
// past the last.
LNR_API const char *lnr_session_metadata(const lnr_session *session, size_t index,
                                         const char **value);

// A tensor, and the name of the input or output that it belongs to.
typedef struct lnr_binding {
    const char *name;
    lnr_tensor *tensor;
    lnr_device *device; // For an output without a tensor: where to make one. NULL is the host.
} lnr_binding;

// Runs the model once. Any number of threads may call this on one session, and the inputs' shapes
// may change from call to call.
//
// `outputs` names the results that are wanted. Where its tensor is NULL, a new one is stored, which
// the caller owns. Otherwise the result is written into the given tensor, which must have its type
// and shape and overlap no other bound tensor. On failure no new tensor is stored, given ones hold
// unspecified values, and the session stays usable.
LNR_API LNR_MUST_USE lnr_status *lnr_session_run(lnr_session *session, const lnr_binding *inputs,
                                                 size_t input_count, lnr_binding *outputs,
                                                 size_t output_count);

// States ------------------------------------------------------------------------------------------

// What one conversation or stream carries from run to run, such as a decoder's keys and values. Any
// number of states share one session and its weights, and must be freed before it.
typedef struct lnr_state lnr_state;

// Makes a state in which each of the named outputs feeds the input at its index in the next run.
LNR_API LNR_MUST_USE lnr_status *lnr_state_create(lnr_session *session, const char *const *outputs,
                                                  const char *const *inputs, size_t count,
                                                  lnr_state **state);

// Whether that output is its input with more appended, in a way that lets it grow without a copy.
LNR_API bool lnr_state_grows_in_place(const lnr_state *state, size_t index);

// Like `lnr_session_run`, but for one thread at a time. A failure leaves the state as it was.
//
// A carried input may be given, which replaces what the state holds, and a carried output may be
// asked for, which gives a copy. If the first run is not given a carried input, that takes its
// default, or else zeros. Of its free sizes, one that grows in place is then 0, and one with the
// name of a given input's size is that size. Of the rest, the first axis and those without a name
// are 1, and the others 0.
LNR_API LNR_MUST_USE lnr_status *lnr_state_run(lnr_state *state, const lnr_binding *inputs,
                                               size_t input_count, lnr_binding *outputs,
                                               size_t output_count);

LNR_API void lnr_state_free(lnr_state *state);

// Profiles ----------------------------------------------------------------------------------------

// The steps of one run, in order: the nodes that are left after optimisation. The steps of a
// subgraph come before its If or Loop, whose time does not include theirs, and each is listed once.
typedef struct lnr_profile lnr_profile;

// Runs the model once and times each step. The profile must be freed before its session.
LNR_API LNR_MUST_USE lnr_status *lnr_session_profile(lnr_session *session,
                                                     const lnr_binding *inputs, size_t input_count,
                                                     lnr_profile **profile);

// Lists the steps without running them, those of every subgraph too. Such a profile has no
// "kernel", "algorithms" or "shape", which are empty, and its numbers but "fallback" are 0.
LNR_API LNR_MUST_USE lnr_status *lnr_session_list_steps(const lnr_session *session,
                                                        lnr_profile **profile);

LNR_API size_t lnr_profile_step_count(const lnr_profile *profile);

// Describes a step, or gives NULL for an unknown step or key. The keys are "node", "operator",
// "shape" (of the first output), "device", "reason" (why it runs there, or nothing if the session
// has only the host), "kernel", "algorithms" (the choices for that kernel, between spaces), and
// "sources" (the numbers of the steps whose results it reads, between spaces).
LNR_API const char *lnr_profile_text(const lnr_profile *profile, size_t step, const char *key);

// Measures a step, or gives NaN for an unknown step or key. The keys are "seconds", "flops" (the
// arithmetic that the operator's definition asks for), "fallback" (1 if the CPU does what the
// session's device was asked to, and otherwise 0), "phases" (how often the step shared work among
// the CPU's threads and waited for it), "tasks" (the pieces of that work, in all the phases) and
// "threads" (the most that a phase had tasks for, or 1 if there was none). "start" is the
// seconds from the start of the run to the step's first.
//
// Outside subgraphs, "offset" and "bytes" give the part of the host's arena that the step's first
// result begins to occupy, if any, until "last_step". "scratch_offset" and "scratch_bytes" give the
// part that it needs only while it runs.
LNR_API double lnr_profile_number(const lnr_profile *profile, size_t step, const char *key);

LNR_API void lnr_profile_free(lnr_profile *profile);

// Runs with options -------------------------------------------------------------------------------

// Later versions may add members at the end. Those that are not wanted are zero.
typedef struct lnr_run_options {
    size_t size;           // Set it to sizeof(lnr_run_options).
    lnr_state *state;      // One of the session's, to run as `lnr_state_run` does.
    lnr_profile **profile; // Where to store a profile of the run, if it succeeds.

    // Is asked between steps, on the caller's thread, so it must be quick. If it returns true, the
    // run ends with LNR_CANCELLED.
    bool (*should_stop)(void *context);
    void *context;
} lnr_run_options;

LNR_API LNR_MUST_USE lnr_status *lnr_session_run_with(lnr_session *session,
                                                      const lnr_run_options *options,
                                                      const lnr_binding *inputs, size_t input_count,
                                                      lnr_binding *outputs, size_t output_count);

#ifdef __cplusplus
}
#endif

#endif
