// XDNN's templates, behind functions that C can call.

#ifndef KUNLUN_XDNN_H
#define KUNLUN_XDNN_H

#include "steps/library.h"

#ifdef __cplusplus
extern "C" {
#endif

// What a call gives besides 0 and XDNN's own codes, which are positive.
enum { XDNN_IS_ABSENT = -1, XDNN_THREW = -2 };

// Gives NULL if it fails. The context works on the current device, in that stream.
void *xdnn_create_context(void *stream);
void xdnn_destroy_context(void *context);

// Makes a step's call and names it. Without a context, it only finds whether XDNN has that.
int xdnn_call(void *context, const step *call, const addresses *at, const char **name);

#ifdef __cplusplus
}
#endif

#endif
