// The part of XRE's interface that the plug-in uses, declared afresh for the double.

#ifndef KUNLUN_DOUBLE_RUNTIME_H
#define KUNLUN_DOUBLE_RUNTIME_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void *XPUStream;
typedef enum { XPUATTR_MODEL = 4, XPUATTR_MEM_MAIN_CAPACITY } XPUDeviceAttr;
typedef enum { XPU_MEM_MAIN } XPUMemoryKind;
typedef enum { XPU_DEVICE_TO_HOST, XPU_HOST_TO_DEVICE, XPU_DEVICE_TO_DEVICE } XPUMemcpyKind;

enum { XPU_SUCCESS, MAX_DEVICE_NUM = 64 };
enum { XPUERR_NODEV = 703, XPUERR_NOMEM = 705, XPUERR_NOCPUMEM, XPUERR_INVALID_PARAM };

const char *xpu_strerror(int code);
const char *xpu_device_model_str(int number);

int xpu_get_runtime_version(uint32_t *first, uint32_t *second);
int xpu_device_count(int *count);
int xpu_device_list(int *ids);
int xpu_device_get_attr(uint64_t *value, XPUDeviceAttr which, int id);
int xpu_set_device(int id);

int xpu_malloc(void **address, uint64_t size, XPUMemoryKind where);
int xpu_free(void *address);
int xpu_memcpy(void *to, const void *from, uint64_t size, XPUMemcpyKind direction);

int xpu_stream_create(XPUStream *made);
int xpu_stream_destroy(XPUStream queue);
int xpu_wait(XPUStream queue);

#ifdef __cplusplus
}
#endif

#endif
