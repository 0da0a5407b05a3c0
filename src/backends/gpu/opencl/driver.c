// Opens OpenCL's loader, lists the devices behind it, and puts its errors into words.

#include "backends/gpu/opencl/driver.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"

enum { MAX_PLATFORMS = 32, MAX_DEVICES_OF_A_PLATFORM = 256 };

lnr_cl_functions lnr_cl;

static lnr_cl_device *devices;
static int device_count;

// Errors ------------------------------------------------------------------------------------------

static const char *name_of(cl_int error) {
#define NAME(name, value) {value, #name},
    static const struct {
        cl_int error;
        const char *name;
    } names[] = {LNR_CL_ERRORS(NAME)};
    for (size_t i = 0; i < LNR_COUNT(names); i++) {
        if (names[i].error == error) {
            return names[i].name;
        }
    }
    return "an error of the driver's own";
}

lnr_status *lnr_cl_check(cl_int error, const char *function) {
    if (error == CL_SUCCESS) {
        return NULL;
    }
    // Any call may give these, since a driver may put off an allocation or move a buffer.
    if (error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY) {
        return lnr_fail(LNR_OUT_OF_MEMORY, "out of memory: %s gave %s", function, name_of(error));
    }
    return lnr_fail(LNR_DEVICE_FAILED, "%s gave %s (%d)", function, name_of(error), error);
}

// Devices -----------------------------------------------------------------------------------------

uint64_t lnr_cl_property(const lnr_cl_device *device, cl_uint property) {
    union {
        cl_ulong wide;
        cl_uint narrow;
    } value;
    size_t size;
    if (lnr_cl.clGetDeviceInfo(device->id, property, sizeof value, &value, &size) != CL_SUCCESS) {
        return 0;
    }
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

// A simulator may claim to be every type at once. It then stands for a GPU.
static int rank_of(const lnr_cl_device *device) {
    uint64_t type = lnr_cl_property(device, CL_DEVICE_TYPE);
    return type & CL_DEVICE_TYPE_GPU ? 0 : type & CL_DEVICE_TYPE_CPU ? 2 : 1;
}

// A name that is too long for its array is left out.
static lnr_cl_device describe(cl_platform_id platform, cl_device_id id) {
    lnr_cl_device device = {.platform = platform, .id = id, .name = "an OpenCL device"};
    char maker[128] = "OpenCL", version[128] = "";
    lnr_cl.clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof device.name, device.name, NULL);
    lnr_cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof maker, maker, NULL);
    lnr_cl.clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof version, version, NULL);
    snprintf(device.driver, sizeof device.driver, "%s %s", maker, version);
    device.gpu.is_cpu = rank_of(&device) == 2;
    device.gpu.units =
        (int)lnr_clamp(lnr_cl_property(&device, CL_DEVICE_MAX_COMPUTE_UNITS), 1, INT16_MAX);
    return device;
}

// Notes in `absent` why the platform has none. That does not hide the devices of the others.
static lnr_status *add_devices(cl_platform_id platform, lnr_phrase *absent) {
    cl_ulong types = CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CPU;
    cl_device_id ids[MAX_DEVICES_OF_A_PLATFORM];
    cl_uint count = 0;
    cl_int error = lnr_cl.clGetDeviceIDs(platform, types, LNR_COUNT(ids), ids, &count);
    if (error != CL_SUCCESS || count == 0) {
        char name[128] = "a platform";
        lnr_cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
        lnr_phrase_append(absent, "%s%s gave %s", absent->text[0] ? ", " : "", name,
                          name_of(error ? error : CL_DEVICE_NOT_FOUND));
        return NULL;
    }
    count = lnr_min(count, LNR_COUNT(ids));
    lnr_cl_device *more = lnr_reallocate(devices, (device_count + count) * sizeof *devices);
    if (!more) {
        return lnr_out_of_memory();
    }
    devices = more;
    for (cl_uint i = 0; i < count; i++) {
        lnr_cl_device device = describe(platform, ids[i]);
        int place = device_count++;
        for (; place > 0 && rank_of(&devices[place - 1]) > rank_of(&device); place--) {
            devices[place] = devices[place - 1];
        }
        devices[place] = device;
    }
    return NULL;
}

static lnr_status *open_loader(void) {
#define SYMBOL(function) {#function, (void *)&lnr_cl.function},
    static const lnr_symbol symbols[] = {LNR_CL_FUNCTIONS(SYMBOL){0}};

    // Simulators and profilers put themselves in the loader's place by being preloaded.
    void *loader = lnr_library_of_program();
    if (loader && !lnr_library_bind(loader, symbols)) {
        return NULL;
    }
    lnr_status *status =
        lnr_library_load((const char *[]){"libOpenCL.so.1", "libOpenCL.so", NULL}, &loader);
    if (status) {
        return lnr_status_within(lnr_status_recode(status, LNR_UNSUPPORTED, LNR_NO_SUCH_DEVICE),
                                 "the OpenCL loader is not installed");
    }
    const char *missing = lnr_library_bind(loader, symbols);
    return missing ? lnr_fail(LNR_NO_SUCH_DEVICE, "the OpenCL loader has no function %s", missing)
                   : NULL;
}

lnr_status *lnr_cl_list(int *count) {
    LNR_TRY(open_loader());
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    cl_int error = lnr_cl.clGetPlatformIDs(LNR_COUNT(platforms), platforms, &platform_count);
    if (error != CL_PLATFORM_NOT_FOUND_KHR) {
        LNR_TRY(lnr_cl_check(error, "clGetPlatformIDs"));
    }
    if (platform_count == 0) {
        return lnr_fail(LNR_NO_SUCH_DEVICE, "the OpenCL loader found no platform: install the "
                                            "device's OpenCL driver");
    }
    lnr_phrase absent = {0};
    for (cl_uint i = 0; i < platform_count && i < LNR_COUNT(platforms); i++) {
        LNR_TRY(add_devices(platforms[i], &absent));
    }
    if (device_count == 0) {
        return lnr_fail(LNR_NO_SUCH_DEVICE, "no OpenCL platform has a device: %s", absent.text);
    }
    *count = device_count;
    return NULL;
}

lnr_cl_device *lnr_cl_device_at(int index) {
    return &devices[index];
}
