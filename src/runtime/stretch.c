// Records stretches of a device's kernels, and replays them. Their operands all lie in the queue's
// arena or among the weights, so a recording holds until the plans change or the arena moves.

#include "runtime/offload.h"

static lnr_status *issue(lnr_context *context, int first) {
    for (int s = first; s < context->program->steps[first].stretch_end; s++) {
        const lnr_call *call = &context->stages[s].call;
        LNR_TRY(context->stages[s].action == LNR_RUN ? call->kernel->run(call) : NULL);
    }
    return NULL;
}

// Whatever went wrong will show again, with its node's name, when the kernels run one by one.
static void record(lnr_context *context, int first) {
    lnr_queue *queue = &context->queue;
    const lnr_plugin *plugin = queue->device->plugin;
    lnr_stage *stage = &context->stages[first];
    lnr_status *status = plugin->begin_recording(queue->stream), *ended = NULL;
    if (!status) {
        void *recording = NULL;
        status = issue(context, first);
        ended = plugin->end_recording(queue->stream, &recording);
        if (status && !ended) {
            plugin->free_recording(queue->stream, recording);
        }
        stage->recording = status || ended ? NULL : recording;
    }
    queue->cannot_record = !stage->recording;
    lnr_status_free(status);
    lnr_status_free(ended);
}

lnr_status *lnr_stretch_replay(lnr_context *context, int first, bool *replayed) {
    lnr_queue *queue = &context->queue;
    lnr_stage *stage = &context->stages[first];
    // The run before this one has located the operands, and made the driver load what it needs.
    if (!stage->recording && stage->has_run && !queue->cannot_record) {
        record(context, first);
    }
    stage->has_run = true;
    *replayed = stage->recording != NULL;
    if (!stage->recording) {
        return NULL;
    }
    queue->is_busy = true;
    return lnr_device_blame(queue->device,
                            queue->device->plugin->replay(queue->stream, stage->recording));
}

void lnr_stretches_forget(lnr_context *context, int first) {
    for (int s = first; s < context->program->step_count; s++) {
        lnr_stage *stage = &context->stages[s];
        if (stage->recording) {
            context->queue.device->plugin->free_recording(context->queue.stream, stage->recording);
        }
        stage->recording = NULL;
        stage->has_run = false;
    }
}
