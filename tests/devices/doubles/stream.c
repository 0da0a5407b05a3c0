// The drivers' double: streams, which put their work off until a wait, and graphs.

#include <stdlib.h>
#include <string.h>

#include "driver.h"

typedef struct step {
    void (*function)(const void *arguments);
    void *arguments;
    size_t size;
} step;

typedef struct work {
    step *steps;
    size_t count;
} work;

struct CUgraph_st {
    work captured;
};

struct CUgraphExec_st {
    CUcontext context;
    work captured;
};

struct CUstream_st {
    CUcontext context;
    work pending;
    CUgraph capture;
};

static _Thread_local int captures;

static void append(work *list, step added) {
    void *arguments = malloc(added.size);
    list->steps = realloc(list->steps, (list->count + 1) * sizeof *list->steps);
    DOUBLE_REQUIRE(arguments && list->steps, "the host is full");
    added.arguments = memcpy(arguments, added.arguments, added.size);
    list->steps[list->count++] = added;
}

static void clear(work *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->steps[i].arguments);
    }
    free(list->steps);
    *list = (work){0};
}

void require_no_capture(const char *function) {
    DOUBLE_REQUIRE(captures == 0, "%s is called while this thread captures a graph", function);
}

void require_stream(CUstream stream) {
    DOUBLE_REQUIRE(stream, "the default stream is used");
    DOUBLE_REQUIRE(stream->context == double_context(), "the stream is of another context");
}

bool is_capturing(CUstream stream) {
    return stream->capture != NULL;
}

void double_enqueue(CUstream stream, void (*function)(const void *arguments), const void *arguments,
                    size_t size) {
    LOCK();
    require_stream(stream);
    append(stream->capture ? &stream->capture->captured : &stream->pending,
           (step){function, (void *)arguments, size});
}

DRIVER(StreamCreate)(CUstream *stream, unsigned flags) {
    BEGIN("");
    DOUBLE_REQUIRE(flags == CU_STREAM_NON_BLOCKING, "the stream would wait for the default one");
    *stream = calloc(1, sizeof **stream);
    (*stream)->context = double_context();
    return CUDA_SUCCESS;
}

DRIVER(StreamDestroy_v2)(CUstream stream) {
    BEGIN("");
    require_stream(stream);
    DOUBLE_REQUIRE(!stream->pending.count && !stream->capture, "a busy stream is destroyed");
    free(stream);
    return CUDA_SUCCESS;
}

// A failure loses the work, as a kernel's fault does.
DRIVER(StreamSynchronize)(CUstream stream) {
    LOCK();
    CUresult injected = double_call(__func__, "");
    require_stream(stream);
    DOUBLE_REQUIRE(!stream->capture, "a stream is waited for while it captures a graph");
    for (size_t i = 0; i < stream->pending.count && !injected; i++) {
        stream->pending.steps[i].function(stream->pending.steps[i].arguments);
    }
    clear(&stream->pending);
    return injected;
}

// Graphs ------------------------------------------------------------------------------------------

#ifndef DOUBLE_MUSA

static void append_all(work *list, const work *added) {
    for (size_t i = 0; i < added->count; i++) {
        append(list, added->steps[i]);
    }
}

static void free_graph(CUgraph graph) {
    clear(&graph->captured);
    free(graph);
}

DRIVER(StreamBeginCapture_v2)(CUstream stream, CUstreamCaptureMode mode) {
    BEGIN("");
    require_stream(stream);
    DOUBLE_REQUIRE(!stream->capture, "the stream captures a graph already");
    DOUBLE_REQUIRE(mode != CU_STREAM_CAPTURE_MODE_GLOBAL, "this capture restricts other threads");
    stream->capture = calloc(1, sizeof *stream->capture);
    captures++;
    return CUDA_SUCCESS;
}

// Even a failure ends the capture.
DRIVER(StreamEndCapture)(CUstream stream, CUgraph *graph) {
    LOCK();
    CUresult injected = double_call(__func__, "");
    require_stream(stream);
    DOUBLE_REQUIRE(stream->capture && captures > 0, "this thread began no capture on the stream");
    *graph = injected ? NULL : stream->capture;
    if (injected) {
        free_graph(stream->capture);
    }
    stream->capture = NULL;
    captures--;
    return injected;
}

DRIVER(GraphDestroy)(CUgraph graph) {
    BEGIN("");
    free_graph(graph);
    return CUDA_SUCCESS;
}

DRIVER(GraphInstantiateWithFlags)(CUgraphExec *made, CUgraph graph, unsigned long long flags) {
    BEGIN("");
    DOUBLE_REQUIRE(flags == 0, "it knows no flags of a graph");
    *made = calloc(1, sizeof **made);
    (*made)->context = double_context();
    append_all(&(*made)->captured, &graph->captured);
    return CUDA_SUCCESS;
}

DRIVER(GraphLaunch)(CUgraphExec graph, CUstream stream) {
    BEGIN("");
    require_stream(stream);
    DOUBLE_REQUIRE(graph->context == stream->context, "the graph is of another context");
    DOUBLE_REQUIRE(!stream->capture, "a graph is launched into a capture");
    append_all(&stream->pending, &graph->captured);
    return CUDA_SUCCESS;
}

DRIVER(GraphExecDestroy)(CUgraphExec graph) {
    BEGIN("");
    DOUBLE_REQUIRE(graph->context == double_context(), "the graph is of another context");
    clear(&graph->captured);
    free(graph);
    return CUDA_SUCCESS;
}

#endif
