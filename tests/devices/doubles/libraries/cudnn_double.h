// What the two files of cuDNN's double share. One checks descriptors and reads a convolution out of
// them, and the other has the engines that run it.

#ifndef TESTS_DEVICES_DOUBLES_CUDNN_DOUBLE_H
#define TESTS_DEVICES_DOUBLES_CUDNN_DOUBLE_H

#include <cudnn_graph.h>

#include "libraries.h"

struct cudnnContext {
    CUcontext context;
    CUstream stream;
};

void require_handle(cudnnHandle_t handle);

// One of rank 4 has a third spatial axis of size 1.
typedef struct tensor {
    int64_t id, alignment, rank, shape[5], strides[5];
    bool is_half, is_virtual;
} tensor;

enum { X, W, Y, RESIDUAL, BIAS, TENSORS };

// y = conv(x, w), or if it is fused, relu(conv(x, w) + residual_scale * residual + bias).
typedef struct convolution {
    tensor tensors[TENSORS];
    int64_t pads[3], strides[3], dilations[3];
    bool is_fused, has_relu;
    float residual_scale;
} convolution;

typedef struct engine {
    const char *name;
    uint32_t numerical_notes, behavior_notes; // A bit for each.
    int64_t workspace_size;
    int64_t channel_multiple; // It is suggested for others too, but then makes no plan.
} engine;

// Gives how many there are for the convolution.
int list_engines(const convolution *conv, const engine **engines);

typedef struct conv_job {
    convolution conv;
    const engine *engine;
    void *addresses[TENSORS], *workspace;
} conv_job;

// For `double_enqueue`.
void run_job(const void *arguments);

#endif
