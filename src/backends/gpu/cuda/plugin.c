// The plug-ins for NVIDIA's and Moore Threads' GPUs, which share all but the names of their
// drivers and compilers.

#include "backends/gpu/cuda/built_in.h"
#include "backends/gpu/cuda/compiler.h"
#include "backends/gpu/cuda/libraries.h"
#include "backends/gpu/cuda/program.h"
#include "backends/gpu/cuda/stream.h"
#include "backends/gpu/plugins.h"
#include "base/memory.h"
#include "base/text.h"

// What the driver says of a GPU without opening it.
typedef struct card {
    int handle, capability, units;
    size_t memory;
    char name[128];
} card;

typedef struct vendor {
    const lnr_gpu_api *api;
    lnr_cuda_compiler *compiler;

    // Set by `list`.
    lnr_cuda_driver driver;
    lnr_phrase driver_name;
    card *cards;
} vendor;

static lnr_cuda_result read_card(const lnr_cuda_driver *driver, int index, card *read) {
    int major = 0, minor = 0;
    lnr_cuda_result result = driver->device_get(&read->handle, index);
    const struct {
        int *value;
        unsigned attribute;
    } wanted[] = {{&major, LNR_CUDA_COMPUTE_CAPABILITY_MAJOR},
                  {&minor, LNR_CUDA_COMPUTE_CAPABILITY_MINOR},
                  {&read->units, LNR_CUDA_MULTIPROCESSOR_COUNT}};
    for (size_t i = 0; i < LNR_COUNT(wanted) && result == 0; i++) {
        result = driver->device_attribute(wanted[i].value, wanted[i].attribute, read->handle);
    }
    read->capability = major * 10 + minor;
    if (result == 0) {
        result = driver->device_name(read->name, sizeof read->name - 1, read->handle);
    }
    return result == 0 ? driver->device_memory(&read->memory, read->handle) : result;
}

static lnr_status *find_cards(vendor *maker, int *count) {
    const lnr_cuda_driver *driver = &maker->driver;
    LNR_TRY(lnr_cuda_check(driver, driver->device_count(count), "counting the GPUs"));
    if (*count <= 0) {
        return lnr_fail(LNR_NO_SUCH_DEVICE, "the driver finds no GPU");
    }
    maker->cards = lnr_allocate_zeroed((size_t)*count, sizeof *maker->cards);
    if (!maker->cards) {
        return lnr_out_of_memory();
    }
    for (int i = 0; i < *count; i++) {
        LNR_TRY(lnr_cuda_check(driver, read_card(driver, i, &maker->cards[i]), "reading a GPU"));
    }
    return NULL;
}

// Without code that it can run, a GPU is better missing than failing at every node.
static lnr_status *require_compiler(vendor *maker) {
    return lnr_status_recode(lnr_cuda_compiler_open(maker->compiler, &maker->driver),
                             LNR_UNSUPPORTED, LNR_NO_SUCH_DEVICE);
}

static void describe(const vendor *maker, int index, lnr_device_info *info) {
    const card *described = &maker->cards[index];
    *info = (lnr_device_info){described->name, maker->driver_name.text, (int64_t)described->memory};
}

static lnr_status *open_device(const vendor *maker, int index, void **opened) {
    const card *chosen = &maker->cards[index];
    struct CUctx_st *context;
    LNR_TRY(lnr_cuda_check(&maker->driver, maker->driver.context_retain(&context, chosen->handle),
                           "opening the GPU"));
    lnr_cuda_device *device = lnr_allocate(sizeof *device);
    if (!device) {
        return lnr_out_of_memory();
    }
    *device = (lnr_cuda_device){.gpu = {.api = maker->api, .units = chosen->units},
                                .driver = &maker->driver,
                                .compiler = maker->compiler,
                                .context = context,
                                .capability = chosen->capability};
    lnr_status *status = lnr_gpu_start(&device->gpu);
    if (status) {
        lnr_free(device);
        return status;
    }
    *opened = device;
    return NULL;
}

#define SHARED_API                                                                                 \
    .prelude = "prelude_cuda.cl", .can_compile = lnr_cuda_can_compile,                             \
    .compile = lnr_cuda_compile, .save = lnr_cuda_save, .load = lnr_cuda_load,                     \
    .find_function = lnr_cuda_find_function, .launch = lnr_cuda_launch, .finish = lnr_cuda_finish

#define SHARED_PLUGIN                                                                              \
    .version = LNR_PLUGIN_VERSION, .allocate = lnr_cuda_allocate, .free = lnr_cuda_free,           \
    .create_stream = lnr_cuda_create_stream, .free_stream = lnr_cuda_free_stream,                  \
    .upload = lnr_cuda_upload, .download = lnr_cuda_download, .copy = lnr_cuda_copy,               \
    .wait = lnr_gpu_wait

// CUDA --------------------------------------------------------------------------------------------

static const lnr_gpu_api cuda_api = {
    .plugin = &lnr_cuda_plugin,
    .load_built_in = lnr_cuda_load_built_in,
    SHARED_API,
};

static vendor nvidia = {&cuda_api, &lnr_nvrtc};

static lnr_status *list_cuda(int *count) {
    LNR_TRY(lnr_cuda_driver_open(&nvidia.driver));
    LNR_TRY(find_cards(&nvidia, count));
    int release = nvidia.driver.release;
    lnr_phrase_append(&nvidia.driver_name, "CUDA %d.%d", LNR_CUDA_RELEASE(release));
    if (!lnr_cuda_built_ins[0].file) {
        return lnr_status_within(require_compiler(&nvidia), "Lanner was built without nvcc");
    }
    if (release < lnr_cuda_built_in_release) {
        return lnr_status_within(require_compiler(&nvidia),
                                 "the driver is for CUDA %d.%d, and Lanner was built with %d.%d",
                                 LNR_CUDA_RELEASE(release),
                                 LNR_CUDA_RELEASE(lnr_cuda_built_in_release));
    }
    return NULL;
}

static void describe_cuda(int index, lnr_device_info *info) {
    describe(&nvidia, index, info);
}

static lnr_status *open_cuda(int index, void **device) {
    int capability = nvidia.cards[index].capability;
    if (capability < lnr_cuda_built_in_capability) {
        LNR_TRY(lnr_status_within(require_compiler(&nvidia),
                                  "the GPU is sm_%d, and Lanner was built for sm_%d and later",
                                  capability, lnr_cuda_built_in_capability));
    }
    return open_device(&nvidia, index, device);
}

static const lnr_device_kernel *const cuda_families[] = {lnr_cuda_library_kernels,
                                                         LNR_GPU_FAMILIES(LNR_GPU_LISTED) NULL};

const lnr_plugin lnr_cuda_plugin = {
    .name = "cuda",
    .provider = "CUDAExecutionProvider",
    .families = cuda_families,
    .list = list_cuda,
    .describe = describe_cuda,
    .open = open_cuda,
    .allocate_pinned = lnr_cuda_allocate_pinned,
    .free_pinned = lnr_cuda_free_pinned,
    .begin_recording = lnr_cuda_begin_recording,
    .end_recording = lnr_cuda_end_recording,
    .replay = lnr_cuda_replay,
    .free_recording = lnr_cuda_free_recording,
    SHARED_PLUGIN,
};

// MUSA --------------------------------------------------------------------------------------------

static const lnr_gpu_api musa_api = {.plugin = &lnr_musa_plugin, SHARED_API};

static vendor moore_threads = {&musa_api, &lnr_mtrtc};

static lnr_status *list_musa(int *count) {
    LNR_TRY(lnr_musa_driver_open(&moore_threads.driver));
    LNR_TRY(find_cards(&moore_threads, count));
    lnr_phrase_append(&moore_threads.driver_name, "MUSA %d", moore_threads.driver.release);
    return require_compiler(&moore_threads);
}

static void describe_musa(int index, lnr_device_info *info) {
    describe(&moore_threads, index, info);
}

static lnr_status *open_musa(int index, void **device) {
    return open_device(&moore_threads, index, device);
}

static const lnr_device_kernel *const musa_families[] = {LNR_GPU_FAMILIES(LNR_GPU_LISTED) NULL};

const lnr_plugin lnr_musa_plugin = {
    .name = "musa",
    .provider = "MUSAExecutionProvider",
    .families = musa_families,
    .list = list_musa,
    .describe = describe_musa,
    .open = open_musa,
    SHARED_PLUGIN,
};
