// Records stretches of a device's kernels, and replays them. Their operands all lie in the queue's
// arena or among the weights, so a recording holds until the plans change or the arena moves.

#include "runtime/offload.h"

static lnr_status *issue(void *first_stage) {
    const lnr_stage *stage = first_stage, *stages = stage->context->stages;
    const lnr_stage *end = stages + stage->context->program->steps[stage - stages].stretch_end;
    for (; stage < end; stage++) {
        LNR_TRY(stage->action == LNR_RUN ? stage->call.kernel->run(&stage->call) : NULL);
    }
    return NULL;
}

lnr_status *lnr_stretch_replay(lnr_context *context, int first, bool *replayed) {
    lnr_queue *queue = &context->queue;
    lnr_stage *stage = &context->stages[first];
    // The run before this one has located the operands, and made the driver load what it needs.
    if (!stage->recording && stage->has_run && !queue->cannot_record) {
        stage->recording = lnr_device_record(queue->device, queue->stream, issue, stage);
        queue->cannot_record = !stage->recording;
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
