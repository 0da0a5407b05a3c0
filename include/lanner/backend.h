// Adds a device to Lanner. A plug-in is a shared library that defines `lnr_plugin_entry`. It links
// with nothing of Lanner's: all that it needs comes in a table of functions. docs/plugins.md is the
// guide, and lists the operators that a plug-in is shown.
//
// Lanner chooses where each node runs, plans the device's memory, and makes the copies. The plug-in
// allocates, copies and computes when it is told to.
//
// Later versions only add members at the ends of these structures. A plug-in says which version it
// was built for, and Lanner holds to the layouts and the operators of that one.

#ifndef LANNER_BACKEND_H
#define LANNER_BACKEND_H

#include "lanner/graph.h"

#define LNR_PLUGIN_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lnr_task lnr_task;

// Operands ----------------------------------------------------------------------------------------

// A place on a device: a buffer as the plug-in allocated it, be that an address or a handle, and a
// number of bytes into it.
typedef struct lnr_memory {
    void *buffer;
    int64_t offset;
} lnr_memory;

// An input or an output of a node.
typedef struct lnr_operand {
    lnr_dtype dtype;
    int rank;             // Until `resize` it may be -1, for unknown,
    const int64_t *shape; // and so may any size.
    const int64_t
        *strides; // In elements, from `resize` on. Row-major, unless the kernel is strided.
    bool is_constant;

    // The elements on the host, or NULL. A constant of up to 4096 bytes always has them, and during
    // `prepare` every constant does. From `resize` on, so does an input that decides the outputs'
    // shapes, such as Pad's `pads`; that one has no `memory`, and a change to it is a new shape.
    const void *host;

    lnr_memory memory; // During `run`. The offset is a multiple of 16, but for lanner.Copy's input.
} lnr_operand;

// One spatial axis of a convolution or a pool. Tap `k` of output position `o` reads input position
// o * stride + k * dilation - pad_begin. In a transposed convolution, input and output trade places
// in that formula.
typedef struct lnr_window_axis {
    int64_t input, output; // The sizes.
    int64_t kernel, stride, dilation;
    int64_t pad_begin, pad_end; // With `auto_pad` resolved. `ceil_mode` adds nothing to them.
} lnr_window_axis;

// What Lanner does for a plug-in ------------------------------------------------------------------

// A task must be the one that the kernel was given, and not a copy.
typedef struct lnr_engine {
    int version; // Lanner's LNR_PLUGIN_VERSION.

    // Makes a status. The message starts in lower case; Lanner puts the node or device before it.
    lnr_status *(*fail)(lnr_code code, const char *format, ...);

    // An attribute of the task's node, with its default if it has one, and otherwise NULL.
    const lnr_attribute *(*attribute)(const lnr_task *task, const char *name);

    // The value of the session's option "device.<key>", or NULL. "threads" always has one.
    const char *(*option)(const lnr_task *task, const char *key);

    // During `prepare`: puts a copy of `bytes` on the device until the session is freed, at an
    // offset that is a multiple of 256.
    lnr_status *(*store)(const lnr_task *task, const void *bytes, int64_t size, lnr_memory *memory);

    // During `resize`: describes a spatial axis, from 0, of a convolution or a pool.
    void (*window)(const lnr_task *task, int axis, lnr_window_axis *window);

    // During `resize`: names one of several algorithms that could take these shapes, and returns
    // whether Lanner wants it, because it is being timed or has won. If none is wanted, the kernel
    // chooses. The name must be a literal without spaces. Caches keep it, so it should not change.
    bool (*offer)(const lnr_task *task, const char *algorithm);

    // During `prepare` or `resize`: the session's cache file, for what is slow to compile. Lanner
    // adds the device and its driver to the key. `recall` gives NULL if there is no such entry, and
    // otherwise bytes that last as long as the session. Without a file, `caches` is false.
    bool (*caches)(const lnr_task *task);
    const void *(*recall)(const lnr_task *task, const char *key, size_t *size);
    void (*remember)(const lnr_task *task, const char *key, const void *bytes, size_t size);
} lnr_engine;

// Kernels -----------------------------------------------------------------------------------------

// The shape rule has accepted whatever a kernel is shown. Only `op` and `run` are required.
typedef struct lnr_device_kernel {
    const char *op; // As `lnr_node_operator` gives it.

    // Gives NULL to take the node, or a literal that says why not, such as "it has no float64". It
    // may be asked many times, also about nodes that then run elsewhere.
    const char *(*refuse)(const lnr_task *task);

    // Once for each session: packs weights. What it makes is shared by threads, and never changes.
    lnr_status *(*prepare)(lnr_task *task);

    // When shapes change: fills in the plan, and says what scratch memory it needs.
    lnr_status *(*resize)(lnr_task *task);

    // Puts the work on the stream. It does not allocate, wait or change an input, and does the same
    // whenever the plan and the memory are the same, since Lanner may replay it. Neither this nor
    // `resize` is called if all outputs are empty.
    lnr_status *(*run)(const lnr_task *task);

    void (*forget)(void *plan);      // Frees what `resize` made, even if that then failed.
    void (*release)(void *prepared); // The same for `prepare`, unless `prepared` is NULL.
    size_t plan_size;

    unsigned strided; // A bit for each input that may have any strides, even zero or negative.
    bool in_place;    // Output 0 may be written over a dense input 0 or 1 of its type and shape.

    const void *detail; // For kernels that share their functions.
} lnr_device_kernel;

// One node, for one run at a time.
struct lnr_task {
    const lnr_engine *engine;
    const lnr_device_kernel *kernel;
    const lnr_node *node;
    void *device; // As `open` made it.

    // One for each that the operator can have or the node does, and NULL where absent.
    const lnr_operand *const *inputs;
    const lnr_operand *const *outputs;
    int input_count, output_count;

    // Set by `prepare`.
    void *prepared;
    unsigned absorbed; // A bit for each constant input that then needs no `memory`.

    // Set by `resize`.
    void *plan; // `plan_size` bytes, which start as zeros.
    int64_t scratch_size;
    const char *algorithm; // A literal, for profiles.

    void *stream;       // From `resize` on, and the same for as long as the plan lasts.
    lnr_memory scratch; // During `run`. The offset is a multiple of 256.
};

// Plug-ins ----------------------------------------------------------------------------------------

// The strings must last for good.
typedef struct lnr_device_info {
    const char *description; // The hardware's name.
    const char *driver;      // Its version, and that of all else that a cache's entries rest on.
    int64_t memory;          // In bytes, or 0 if it is not known.
    bool is_cpu;             // Such a device is used only when it is asked for by name.
} lnr_device_info;

// Any thread may call these, but one stream is used by one at a time. None may print, exit or
// abort.
typedef struct lnr_plugin {
    int version;          // LNR_PLUGIN_VERSION.
    const char *name;     // Lower-case letters and digits: "acme" has the devices "acme:0" and on.
    const char *provider; // For the Python package: "AcmeExecutionProvider".

    // Ends in NULL; each family ends in a row without `op`. A node goes to the first that takes it.
    const lnr_device_kernel *const *families;

    // Called once, before all else. Finds at least one device, or says what is missing.
    lnr_status *(*list)(int *count);
    void (*describe)(int index, lnr_device_info *info);

    // Called when a device is first used. It stays open until the process ends.
    lnr_status *(*open)(int index, void **device);

    // `size` is positive, and the buffer is aligned to 256 bytes. Running out is LNR_OUT_OF_MEMORY.
    lnr_status *(*allocate)(void *device, int64_t size, void **buffer);
    void (*free)(void *device, void *buffer);

    // A stream does its work in order. The work, copies included, need not be done until `wait`
    // returns, and until then Lanner leaves the host's side of a copy alone. No size is 0.
    lnr_status *(*create_stream)(void *device, void **stream);
    void (*free_stream)(void *stream);
    lnr_status *(*upload)(void *stream, lnr_memory to, const void *from, int64_t size);
    lnr_status *(*download)(void *stream, void *to, lnr_memory from, int64_t size);
    lnr_status *(*copy)(void *stream, lnr_memory to, lnr_memory from, int64_t size);
    lnr_status *(*wait)(void *stream);

    // Optional: memory of the host that the device can copy to and from while the host goes on.
    lnr_status *(*allocate_pinned)(void *device, int64_t size, void **memory);
    void (*free_pinned)(void *device, void *memory);

    // Optional: between the first two, kernels are recorded and not run. The second is called even
    // if a kernel has failed. If either fails, Lanner goes back to running the kernels one by one.
    lnr_status *(*begin_recording)(void *stream);
    lnr_status *(*end_recording)(void *stream, void **recording);
    lnr_status *(*replay)(void *stream, void *recording);
    void (*free_recording)(void *stream, void *recording);
} lnr_plugin;

// The one function that a plug-in exports. Both tables last for good.
LNR_API const lnr_plugin *lnr_plugin_entry(const lnr_engine *engine);

#ifdef __cplusplus
}
#endif

#endif
