// Carries the faults that kernels find in their data back to whoever waits for the stream.

#include "backends/gpu/api.h"
#include "backends/gpu/kernels/fault.h"

static const char *describe_fault(int32_t fault) {
    switch (fault) {
    case FAULT_INDEX:
        return "an index is out of range for the axis that it selects from";
    case FAULT_KEY_COUNT:
        return "a count of attention's keys is negative, or more than there are";
    case FAULT_DIVISION_BY_ZERO:
        return "an integer is divided by zero";
    default:
        return "a kernel was given bad data";
    }
}

static lnr_memory faults_of(const lnr_gpu_stream *stream) {
    return (lnr_memory){stream->faults};
}

static lnr_status *clear_fault(lnr_gpu_stream *stream) {
    static const int32_t none = FAULT_NONE;
    const lnr_gpu_api *api = stream->gpu->api;
    LNR_TRY(api->plugin->upload(stream, faults_of(stream), &none, sizeof none));
    return api->finish(stream);
}

lnr_status *lnr_gpu_stream_start(lnr_gpu_stream *stream, lnr_gpu *gpu) {
    *stream = (lnr_gpu_stream){gpu};
    void *faults;
    LNR_TRY(gpu->api->plugin->allocate(gpu, sizeof stream->fault, &faults));
    stream->faults = faults;
    lnr_status *status = clear_fault(stream);
    if (status) {
        lnr_gpu_stream_stop(stream);
    }
    return status;
}

void lnr_gpu_stream_stop(lnr_gpu_stream *stream) {
    if (stream->faults) {
        stream->gpu->api->plugin->free(stream->gpu, stream->faults);
        stream->faults = NULL;
    }
}

lnr_memory lnr_gpu_faults(const lnr_task *task) {
    lnr_gpu_stream *stream = task->stream;
    stream->may_fault = true;
    return faults_of(stream);
}

lnr_status *lnr_gpu_wait(void *handle) {
    lnr_gpu_stream *stream = handle;
    const lnr_gpu_api *api = stream->gpu->api;
    if (!stream->may_fault) {
        return api->finish(stream);
    }
    // The caller's memory is in use until the work is done, even if this copy cannot be made.
    lnr_status *unread =
        api->plugin->download(stream, &stream->fault, faults_of(stream), sizeof stream->fault);
    lnr_status *status = api->finish(stream);
    if (status) {
        lnr_status_free(unread);
        return status;
    }
    if (unread || stream->fault == FAULT_NONE) {
        return unread;
    }
    LNR_TRY(clear_fault(stream));
    return lnr_fail(LNR_INVALID_ARGUMENT, "%s (the CPU would say in which node)",
                    describe_fault(stream->fault));
}
