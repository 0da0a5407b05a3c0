// The drivers' double: modules and launches. PoCL is given the very text and options that the
// OpenCL plug-in would give it, so the two share its cache.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "backends/gpu/cuda/built_in.h"
#include "backends/gpu/source.h"
#include "driver.h"

enum { MAX_BUFFERS = 16, MAX_STRUCTURE = 1024, MAX_SHARED_MEMORY = 48 << 10 };

struct CUmod_st {
    CUcontext context;
    cl_program program;
};

struct CUfunc_st {
    CUcontext context;
    cl_kernel kernel;
    size_t group_size;
    int buffer_count;
};

static void require_success(cl_int error, const char *action) {
    DOUBLE_REQUIRE(error == CL_SUCCESS, "PoCL gave error %d %s", error, action);
}

const pocl *open_pocl(void) {
    static pocl opened;
    cl_platform_id platforms[16];
    cl_uint count = 0;
    if (!opened.queue) {
        clGetPlatformIDs(LNR_COUNT(platforms), platforms, &count);
    }
    for (cl_uint i = 0; i < count && i < LNR_COUNT(platforms) && !opened.queue; i++) {
        char name[64] = "";
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (strcmp(name, "Portable Computing Language") == 0 &&
            clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &opened.device, NULL) == 0) {
            opened.context = clCreateContext(NULL, 1, &opened.device, NULL, NULL, NULL);
            opened.queue = clCreateCommandQueue(opened.context, opened.device, 0, NULL);
        }
    }
    DOUBLE_REQUIRE(opened.queue, "it needs PoCL: install pocl-opencl-icd");
    return &opened;
}

// Modules -----------------------------------------------------------------------------------------

// The double is linked with the same table as Lanner, which tells whose PTX a fat binary holds.
static CUresult translate_fat_binary(const char *image, lnr_text *text) {
    DOUBLE_REQUIRE((uintptr_t)image % 8 == 0, "a fat binary is not aligned");
    if (double_setting("DOUBLE_NO_PTX", 0) ||
        double_setting("DOUBLE_RELEASE", CUDA_VERSION) < lnr_cuda_built_in_release) {
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    }
    if (device_capability() < lnr_cuda_built_in_capability) {
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    uint64_t size;
    memcpy(&size, image + 8, sizeof size);
    for (const lnr_cuda_built_in *row = lnr_cuda_built_ins; row->file; row++) {
        if (memcmp(row->image, image, 16) == 0 && memcmp(row->image, image, 16 + size) == 0) {
            char inclusion[128];
            snprintf(inclusion, sizeof inclusion, "#include \"%s.cl\"", row->file);
            DOUBLE_REQUIRE(!lnr_gpu_assemble("prelude_opencl.cl", row->variants, inclusion, text),
                           "%s.cl cannot be assembled", row->file);
            return CUDA_SUCCESS;
        }
    }
    double_misuse("it does not know this fat binary: build the doubles again");
}

// The compilers' double yields its target, and then the text that it was given.
static CUresult translate_compiled(const char *image, lnr_text *text) {
    static const char body_mark[] = "#line 1 \"program\"\n";
    char kind[8];
    int target, start = 0;
    if (sscanf(image, "compiled for %7[a-z]_%d\n%n", kind, &target, &start) != 2) {
        return CUDA_ERROR_INVALID_IMAGE;
    }
    if (strcmp(kind, "compute") == 0 ? target > device_capability()
                                     : target != device_capability()) {
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    const char *prelude = strstr(image, "#line 1 \"prelude_cuda.cl\"");
    const char *body = strstr(image, body_mark);
    DOUBLE_REQUIRE(prelude && body, "a program lacks CUDA's prelude");
    lnr_text_append_raw(text, image + start, prelude - (image + start));
    DOUBLE_REQUIRE(!lnr_gpu_assemble("prelude_opencl.cl", "", "", text), "there is no prelude");
    lnr_text_append(text, "%s", body + strlen(body_mark));
    return CUDA_SUCCESS;
}

static cl_program build(const char *text) {
    const pocl *cl = open_pocl();
    cl_program program = clCreateProgramWithSource(cl->context, 1, &text, NULL, NULL);
    const char *options = "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt";
    if (clBuildProgram(program, 1, &cl->device, options, NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        double_misuse("PoCL cannot compile a module:\n%s", log);
    }
    return program;
}

DRIVER(ModuleLoadData)(CUmodule *module, const void *image) {
    bool is_fat = strncmp(image, "\x50\xed\x55\xba", 4) == 0;
    BEGIN(is_fat ? "built-in" : "compiled");
    require_no_capture(__func__);
    lnr_text text = {0};
    CUresult result =
        is_fat ? translate_fat_binary(image, &text) : translate_compiled(image, &text);
    if (result == CUDA_SUCCESS) {
        *module = malloc(sizeof **module);
        **module = (struct CUmod_st){double_context(), build(text.characters)};
    }
    lnr_text_release(&text);
    return result;
}

DRIVER(ModuleGetFunction)(CUfunction *function, CUmodule module, const char *name) {
    BEGIN(name);
    require_no_capture(__func__);
    DOUBLE_REQUIRE(module->context == double_context(), "the module is of another context");
    cl_kernel kernel = clCreateKernel(module->program, name, NULL);
    if (!kernel) {
        return CUDA_ERROR_NOT_FOUND;
    }
    cl_uint arguments = 0;
    size_t group[3] = {0};
    cl_ulong shared = 0;
    cl_device_id device = open_pocl()->device;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof group, group,
                             NULL);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof shared, &shared,
                             NULL);
    DOUBLE_REQUIRE(arguments % 2 == 1 && arguments / 2 <= MAX_BUFFERS, "%s has odd arguments",
                   name);
    DOUBLE_REQUIRE(shared <= MAX_SHARED_MEMORY, "%s has too much shared memory", name);
    *function = malloc(sizeof **function);
    **function = (struct CUfunc_st){module->context, kernel, group[0], (int)arguments / 2};
    return CUDA_SUCCESS;
}

// Launches ----------------------------------------------------------------------------------------

typedef struct launch {
    CUfunction function;
    size_t groups;
    CUdeviceptr addresses[MAX_BUFFERS];
    char structure[MAX_STRUCTURE];
} launch;

static void run_launch(const void *arguments) {
    const launch *self = arguments;
    cl_kernel kernel = self->function->kernel;
    int count = self->function->buffer_count;
    for (int i = 0; i < count; i++) {
        cl_long offset = 0;
        CUdeviceptr address = self->addresses[i];
        cl_mem buffer = address ? find_buffer(address, self->function->context, &offset) : NULL;
        require_success(clSetKernelArg(kernel, 2 * i, sizeof buffer, &buffer), "for a buffer");
        require_success(clSetKernelArg(kernel, 2 * i + 1, sizeof offset, &offset), "for an offset");
    }
    require_success(clSetKernelArg(kernel, 2 * count, MAX_STRUCTURE, self->structure),
                    "for a structure");
    size_t group_size = self->function->group_size, items = self->groups * group_size;
    cl_command_queue queue = open_pocl()->queue;
    require_success(
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group_size, 0, NULL, NULL),
        "at a launch");
    require_success(clFinish(queue), "after a launch");
}

// PoCL does not tell a structure's size, nor mind being given more. So this takes all that could be
// part of it, through the system, which stops at a page that is not there.
static void copy_structure(char *to, char *from) {
    size_t page = (size_t)getpagesize(), first = page - (uintptr_t)from % page;
    first = first < MAX_STRUCTURE ? first : MAX_STRUCTURE;
    struct iovec whole = {to, MAX_STRUCTURE};
    struct iovec parts[] = {{from, first}, {from + first, MAX_STRUCTURE - first}};
    DOUBLE_REQUIRE(process_vm_readv(getpid(), &whole, 1, parts, 2, 0) > 0,
                   "a kernel's structure cannot be read");
}

DRIVER(LaunchKernel)(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                     CUstream stream, void **arguments, void **extra) {
    BEGIN("");
    DOUBLE_REQUIRE(function->context == double_context(), "the function is of another context");
    DOUBLE_REQUIRE(grid_x > 0 && grid_x <= INT32_MAX && grid_y == 1 && grid_z == 1,
                   "a grid of %u x %u x %u", grid_x, grid_y, grid_z);
    DOUBLE_REQUIRE(block_x == function->group_size && block_x <= 1024 && block_y * block_z == 1,
                   "a block of %u x %u x %u for a kernel of %zu", block_x, block_y, block_z,
                   function->group_size);
    DOUBLE_REQUIRE(shared == 0 && !extra, "it knows no dynamic shared memory or extra arguments");
    launch wanted = {function, grid_x};
    for (int i = 0; i < function->buffer_count; i++) {
        wanted.addresses[i] = *(const CUdeviceptr *)arguments[i];
    }
    copy_structure(wanted.structure, arguments[function->buffer_count]);
    double_enqueue(stream, run_launch, &wanted, sizeof wanted);
    return CUDA_SUCCESS;
}
