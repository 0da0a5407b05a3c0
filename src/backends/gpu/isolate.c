// Copies a launch's operands into buffers of their own, and its results back.

#include "backends/gpu/isolate.h"

#include <string.h>

// Some bytes of a buffer.
typedef struct region {
    void *buffer;
    int64_t begin, end;
    bool is_written;
    void *twin; // The buffer that stands in for them.
} region;

bool lnr_gpu_isolates(const lnr_task *task) {
    const char *setting = task->engine->option(task, "isolate");
    return setting && strcmp(setting, "on") == 0 && !lnr_gpu_of(task)->api->plugin->replay;
}

static region region_of(const lnr_operand *operand, bool is_written) {
    if (!operand || !operand->memory.buffer || lnr_operand_count(operand) == 0) {
        return (region){0};
    }
    int64_t size = (int64_t)lnr_dtype_size(operand->dtype), first = operand->memory.offset;
    region found = {operand->memory.buffer, first, first + size, is_written};
    for (int axis = 0; axis < operand->rank; axis++) {
        int64_t reach = (operand->shape[axis] - 1) * operand->strides[axis] * size;
        *(reach < 0 ? &found.begin : &found.end) += reach;
    }
    found.begin -= found.begin % 16; // So that the twin is aligned in the same way.
    return found;
}

static void include(region *whole, region part, lnr_memory place) {
    if (part.buffer == place.buffer && part.begin <= place.offset && place.offset < part.end) {
        *whole =
            (region){part.buffer, whole->buffer ? lnr_min(whole->begin, part.begin) : part.begin,
                     lnr_max(whole->end, part.end), whole->is_written || part.is_written};
    }
}

// All that holds a place, since views may overlap. It has no buffer for weights that were packed.
static region region_around(const lnr_task *task, lnr_memory place) {
    region whole = {0};
    for (int i = 0; i < task->input_count; i++) {
        include(&whole, region_of(task->inputs[i], false), place);
    }
    for (int i = 0; i < task->output_count; i++) {
        include(&whole, region_of(task->outputs[i], true), place);
    }
    lnr_memory scratch = task->scratch;
    include(&whole,
            (region){scratch.buffer, scratch.offset, scratch.offset + task->scratch_size, true},
            place);
    return whole;
}

// Moves a place into its region's twin. Arguments that share a region share that too.
static lnr_status *move_in(const lnr_task *task, region *regions, int *count, lnr_memory *place) {
    region wanted = region_around(task, *place), *found = regions;
    if (!wanted.buffer) {
        return NULL;
    }
    while (found < regions + *count && (found->buffer != wanted.buffer ||
                                        found->begin != wanted.begin || found->end != wanted.end)) {
        found++;
    }
    if (found == regions + *count) {
        const lnr_plugin *plugin = lnr_gpu_of(task)->api->plugin;
        int64_t size = wanted.end - wanted.begin;
        LNR_TRY(plugin->allocate(task->device, size, &wanted.twin));
        regions[(*count)++] = wanted;
        LNR_TRY(plugin->copy(task->stream, (lnr_memory){wanted.twin},
                             (lnr_memory){wanted.buffer, wanted.begin}, size));
    }
    *place = (lnr_memory){found->twin, place->offset - found->begin};
    return NULL;
}

lnr_status *lnr_gpu_issue_isolated(const lnr_task *task, const lnr_gpu_launch *launch,
                                   const lnr_memory *buffers, int buffer_count,
                                   const void *structure, size_t structure_size) {
    const lnr_gpu_api *api = lnr_gpu_of(task)->api;
    region regions[LNR_GPU_MAX_BUFFERS];
    lnr_memory moved[LNR_GPU_MAX_BUFFERS] = {0};
    int count = 0;
    lnr_status *status = NULL;
    for (int i = 0; !status && i < buffer_count; i++) {
        moved[i] = buffers[i];
        status = move_in(task, regions, &count, &moved[i]);
    }
    if (!status) {
        status = api->launch(task->stream, launch, moved, buffer_count, structure, structure_size);
    }
    for (const region *each = regions; !status && each < regions + count; each++) {
        if (each->is_written) {
            status = api->plugin->copy(task->stream, (lnr_memory){each->buffer, each->begin},
                                       (lnr_memory){each->twin}, each->end - each->begin);
        }
    }
    lnr_status *unfinished = api->finish(task->stream);
    for (int i = 0; i < count; i++) {
        api->plugin->free(task->device, regions[i].twin);
    }
    if (status) {
        lnr_status_free(unfinished);
    }
    return status ? status : unfinished;
}
