// Finds NVRTC or MTRTC, and compiles a program with it.

#include "backends/gpu/cuda/compiler.h"

#include <string.h>

#include "backends/gpu/cuda/search.h"
#include "base/library.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/text.h"

enum { OLDEST_NVRTC = 12, MAX_TARGETS = 128, MAX_QUOTED_LOG = 2000 };

struct lnr_cuda_compiler {
    const char *name;
    lnr_status *(*load)(lnr_cuda_compiler *compiler, const lnr_cuda_driver *driver);
    bool is_tried;
    lnr_status *failure; // Kept, since a search of the disk for each node would be slow.

    LNR_RTC_CORE_FUNCTIONS(LNR_CUDA_MEMBER_)
    LNR_NVRTC_FUNCTIONS(LNR_CUDA_MEMBER_)
};

// Opening -----------------------------------------------------------------------------------------

#define NVRTC_SYMBOL(member, symbol, ...) {"nvrtc" #symbol, (void *)&compiler->member},
#define MTRTC_SYMBOL(member, symbol, ...) {"mtrtc" #symbol, (void *)&compiler->member},

static lnr_status *bind_all(void *handle, const lnr_symbol *symbols) {
    const char *missing = lnr_library_bind(handle, symbols);
    return missing ? lnr_fail(LNR_UNSUPPORTED, "the one here has no function %s", missing) : NULL;
}

// A driver cannot load what a later major release compiles. A failure speaks of its own release.
static lnr_status *find_nvrtc(int newest, void **handle) {
    lnr_status *first = NULL;
    for (int major = newest; major >= OLDEST_NVRTC; major--) {
        lnr_phrase file = {0};
        lnr_phrase_append(&file, "libnvrtc.so.%d", major);
        lnr_status *status = lnr_cuda_load_library(file.text, handle);
        if (!status) {
            lnr_status_free(first);
            return NULL;
        }
        lnr_status_free(first ? status : NULL);
        first = first ? first : status;
    }
    return first;
}

// NVRTC asks the system for this by name when it compiles, and pip's would not be found unless it
// were open already. If it is missing, NVRTC's log says so.
static void load_builtins(const lnr_cuda_compiler *compiler) {
    int major = 0, minor = 0;
    compiler->version(&major, &minor);
    lnr_phrase file = {0};
    lnr_phrase_append(&file, "libnvrtc-builtins.so.%d.%d", major, minor);
    void *handle;
    lnr_status_free(lnr_cuda_load_library(file.text, &handle));
}

static lnr_status *load_nvrtc(lnr_cuda_compiler *compiler, const lnr_cuda_driver *driver) {
    const lnr_symbol symbols[] = {LNR_RTC_CORE_FUNCTIONS(NVRTC_SYMBOL)
                                      LNR_NVRTC_FUNCTIONS(NVRTC_SYMBOL){0}};
    int major = driver->release / 1000;
    void *handle = NULL;
    lnr_status *status = find_nvrtc(major, &handle);
    LNR_TRY(lnr_status_within(status ? status : bind_all(handle, symbols),
                              "it needs NVRTC, from the CUDA toolkit or pip's nvidia-cuda-nvrtc%s",
                              major == 12 ? "-cu12" : ""));
    load_builtins(compiler);
    return NULL;
}

static lnr_status *load_mtrtc(lnr_cuda_compiler *compiler, const lnr_cuda_driver *driver) {
    (void)driver;
    const lnr_symbol symbols[] = {LNR_RTC_CORE_FUNCTIONS(MTRTC_SYMBOL)
                                      LNR_MTRTC_FUNCTIONS(MTRTC_SYMBOL){0}};
    const char *files[] = {"libmtrtc.so", "/usr/local/musa/lib/libmtrtc.so", NULL};
    void *handle = NULL;
    lnr_status *status = lnr_library_load(files, &handle);
    return lnr_status_within(status ? status : bind_all(handle, symbols),
                             "it needs MTRTC, from the MUSA SDK 5.1 or later");
}

lnr_cuda_compiler lnr_nvrtc = {"NVRTC", load_nvrtc};
lnr_cuda_compiler lnr_mtrtc = {"MTRTC", load_mtrtc};

lnr_status *lnr_cuda_compiler_open(lnr_cuda_compiler *compiler, const lnr_cuda_driver *driver) {
    static lnr_lock lock = LNR_UNLOCKED;
    lnr_lock_take(&lock);
    if (!compiler->is_tried) {
        compiler->failure = compiler->load(compiler, driver);
        compiler->is_tried = true;
    }
    lnr_lock_release(&lock);
    return compiler->failure
               ? lnr_fail(LNR_UNSUPPORTED, "%s", lnr_status_message(compiler->failure))
               : NULL;
}

// Compiling ---------------------------------------------------------------------------------------

typedef struct target {
    lnr_phrase option;
    bool is_ptx;
} target;

// Machine code loads sooner than PTX, and on a driver that is older than NVRTC. A GPU that is newer
// than NVRTC gets PTX, and one that is too old for it gets NVRTC's own complaint.
static target choose_target(const lnr_cuda_compiler *compiler, int capability) {
    int known[MAX_TARGETS], count = 0, nearest = 0;
    if (compiler == &lnr_nvrtc && compiler->target_count(&count) == 0 && count <= MAX_TARGETS &&
        compiler->targets(known) == 0) {
        for (int i = 0; i < count; i++) {
            nearest = known[i] <= capability && known[i] > nearest ? known[i] : nearest;
        }
    }
    target chosen = {.is_ptx = nearest != 0 && nearest != capability};
    const char *kind = chosen.is_ptx ? "compute" : "sm";
    // MTRTC takes few options, and only in their long forms.
    lnr_phrase_append(&chosen.option, "--gpu-architecture=%s_%d",
                      compiler == &lnr_nvrtc ? kind : "mp", chosen.is_ptx ? nearest : capability);
    return chosen;
}

// One of the things that a program yields, with a zero after it, or NULL.
static char *take(struct _nvrtcProgram *program,
                  lnr_cuda_result (*measure)(struct _nvrtcProgram *, size_t *),
                  lnr_cuda_result (*copy)(struct _nvrtcProgram *, char *), size_t *size) {
    char *bytes = measure(program, size) == 0 ? lnr_allocate_zeroed(*size + 1, 1) : NULL;
    if (bytes && copy(program, bytes) != 0) {
        lnr_free(bytes);
        return NULL;
    }
    return bytes;
}

static lnr_status *quote_log(const lnr_cuda_compiler *compiler, struct _nvrtcProgram *program,
                             const target *chosen, lnr_cuda_result result) {
    size_t size;
    char *log = take(program, compiler->log_size, compiler->log, &size);
    lnr_status *status =
        lnr_fail(LNR_DEVICE_FAILED, "%s could not compile it for %s (error %u): %.*s",
                 compiler->name, strchr(chosen->option.text, '=') + 1, result, MAX_QUOTED_LOG,
                 log && *log ? log : "its log is empty");
    lnr_free(log);
    return status;
}

lnr_status *lnr_cuda_compiler_run(const lnr_cuda_compiler *compiler, const char *text,
                                  int capability, char **image, size_t *size) {
    struct _nvrtcProgram *program;
    const char *name = compiler == &lnr_nvrtc ? "lanner.cu" : "lanner.mu";
    lnr_cuda_result result = compiler->create(&program, text, name, 0, NULL, NULL);
    if (result != 0) {
        return lnr_fail(LNR_DEVICE_FAILED, "%s could not start a program (error %u)",
                        compiler->name, result);
    }
    target chosen = choose_target(compiler, capability);
    result = compiler->compile(program, 1, (const char *[]){chosen.option.text});
    lnr_status *status = NULL;
    if (result != 0) {
        status = quote_log(compiler, program, &chosen, result);
    } else {
        *image = chosen.is_ptx ? take(program, compiler->ptx_size, compiler->ptx, size)
                               : take(program, compiler->binary_size, compiler->binary, size);
        if (!*image) {
            status =
                lnr_fail(LNR_DEVICE_FAILED, "%s compiled it, but gave no code", compiler->name);
        }
    }
    compiler->destroy(&program);
    return status;
}
