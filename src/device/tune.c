// Chooses among a kernel's algorithms by timing them, and keeps the winners.

#include <inttypes.h>

#include "backends/operand.h"
#include "base/system.h"
#include "device/job.h"

// A timing is the best of some rounds, each of enough runs to dwarf the wait at its end.
enum { ROUNDS = 3, MOST_RUNS = 50, ROUND_NANOSECONDS = 500000 };

// Keys --------------------------------------------------------------------------------------------

static void append_bytes(lnr_text *key, const void *bytes, int64_t size) {
    for (int64_t i = 0; i < size; i++) {
        lnr_text_append(key, "%02x", ((const uint8_t *)bytes)[i]);
    }
}

static void append_integers(lnr_text *key, const int64_t *integers, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        lnr_text_append(key, "%" PRId64 ",", integers[i]);
    }
}

// Nodes with subgraphs, types or expressions for attributes never reach a device.
static void append_attribute(lnr_text *key, const lnr_attribute *attribute) {
    lnr_text_append(key, "\n%s=", attribute->name);
    lnr_attribute_kind kind = attribute->kind;
    if (kind == LNR_ATTRIBUTE_INT) {
        append_integers(key, &attribute->integer, 1);
    } else if (kind == LNR_ATTRIBUTE_INTS) {
        append_integers(key, attribute->integers, attribute->count);
    } else if (kind == LNR_ATTRIBUTE_FLOAT) {
        append_bytes(key, &attribute->real, sizeof(float));
    } else if (kind == LNR_ATTRIBUTE_FLOATS) {
        append_bytes(key, attribute->reals, attribute->count * (int64_t)sizeof(float));
    } else if (kind == LNR_ATTRIBUTE_STRING) {
        lnr_text_append(key, "%s", attribute->string);
    } else if (kind == LNR_ATTRIBUTE_TENSOR) {
        append_bytes(key, attribute->tensor->view.data, lnr_view_bytes(&attribute->tensor->view));
    }
    for (int64_t i = 0; kind == LNR_ATTRIBUTE_STRINGS && i < attribute->count; i++) {
        lnr_text_append(key, "%s,", attribute->strings[i].data);
    }
}

static bool decides_shapes(const lnr_job *job, int index) {
    return index < job->task.input_count &&
           lnr_node_formal(job->task.node, index)->flags & LNR_DECIDES_SHAPE;
}

static int operand_count(const lnr_job *job) {
    return job->task.input_count + job->task.output_count;
}

static void append_operand(lnr_text *key, const lnr_job *job, int index) {
    const lnr_operand *operand = &job->operands[index];
    lnr_text_append(key, "\n%s%s ", operand->is_constant ? "constant " : "",
                    lnr_dtype_name(operand->dtype));
    append_integers(key, operand->shape, operand->rank);
    lnr_text_append(key, " ");
    append_integers(key, operand->strides, operand->rank);
    if (operand->host && decides_shapes(job, index)) {
        lnr_view view = lnr_operand_view(operand);
        lnr_text_append(key, " ");
        append_bytes(key, view.data, lnr_view_bytes(&view));
    }
}

static void write_key(lnr_text *key, const lnr_job *job) {
    lnr_job_start_key(job, "algorithm", key);
    for (const lnr_setting *each = job->target->settings; each; each = each->next) {
        lnr_text_append(key, "%s=%s\n", each->key, each->value);
    }
    lnr_text_append(key, "%s", job->task.kernel->op);
    for (int i = 0; i < operand_count(job); i++) {
        append_operand(key, job, i);
    }
    for (int i = 0; i < job->task.node->attribute_count; i++) {
        append_attribute(key, &job->task.node->attributes[i]);
    }
}

// Timing ------------------------------------------------------------------------------------------

// The run's own memory is not planned yet, so an operand gets zeros as far as its strides reach.
static lnr_status *lend_memory(lnr_device *device, lnr_operand *operand) {
    int64_t before = 0, after = 1, size = (int64_t)lnr_dtype_size(operand->dtype);
    for (int axis = 0; axis < operand->rank; axis++) {
        int64_t reach = lnr_max(operand->shape[axis] - 1, 0) * operand->strides[axis];
        *(reach < 0 ? &before : &after) += reach < 0 ? -reach : reach;
    }
    int64_t offset = lnr_round_up(before * size, LNR_DEVICE_ALIGNMENT), end = offset + after * size;
    LNR_TRY(lnr_device_allocate(device, end, "tuning", &operand->memory.buffer));
    operand->memory.offset = offset;
    return lnr_device_write(device, (lnr_memory){operand->memory.buffer}, NULL, end);
}

static bool borrows_memory(const lnr_job *job, int index) {
    const lnr_operand *operand = &job->operands[index];
    return operand->dtype != LNR_UNKNOWN_DTYPE && !operand->is_constant &&
           !decides_shapes(job, index);
}

typedef struct repeats {
    const lnr_task *task;
    int64_t count;
} repeats;

static lnr_status *repeat(void *context) {
    const repeats *runs = context;
    for (int64_t i = 0; i < runs->count; i++) {
        LNR_TRY(runs->task->kernel->run(runs->task));
    }
    return NULL;
}

// Gives the time of each of the runs, which `recording` holds unless it is NULL.
static lnr_status *time_runs(const lnr_plugin *plugin, repeats runs, void *recording,
                             int64_t *each) {
    void *stream = runs.task->stream;
    int64_t start = lnr_nanoseconds();
    lnr_status *status = recording ? plugin->replay(stream, recording) : repeat(&runs);
    lnr_status *waited = plugin->wait(stream);
    *each = lnr_max((lnr_nanoseconds() - start) / runs.count, 1);
    lnr_status_free(status ? waited : NULL);
    return status ? status : waited;
}

// The first run may load or compile, and the second shows how many a round needs. Rounds are
// replayed if runs will be, since that spares the host's part, which is large for a vendor's
// library.
static lnr_status *time_plan(const lnr_job *job, int64_t to_beat, int64_t *best) {
    const lnr_device *device = job->target->device;
    repeats runs = {&job->task, 1};
    LNR_TRY(time_runs(device->plugin, runs, NULL, best));
    LNR_TRY(time_runs(device->plugin, runs, NULL, best));
    runs.count = lnr_clamp(ROUND_NANOSECONDS / *best, 1, MOST_RUNS);
    if (runs.count == 1 && *best / 2 > to_beat) {
        return NULL;
    }
    void *recording = lnr_device_record(device, job->task.stream, repeat, &runs);
    lnr_status *status = NULL;
    for (int round = 0; !status && round < ROUNDS; round++) {
        int64_t each;
        status = time_runs(device->plugin, runs, recording, &each);
        *best = lnr_min(*best, each);
    }
    if (recording) {
        device->plugin->free_recording(job->task.stream, recording);
    }
    return status;
}

static lnr_status *time_algorithm(lnr_job *job, const char *name, int64_t to_beat, int64_t *time) {
    lnr_device *device = job->target->device;
    lnr_task *task = &job->task;
    LNR_TRY(lnr_job_plan(job, name));
    task->scratch = (lnr_memory){0};
    LNR_TRY(lnr_device_allocate(device, task->scratch_size, "tuning", &task->scratch.buffer));
    lnr_status *status = time_plan(job, to_beat, time);
    lnr_device_free(device, task->scratch.buffer);
    return status;
}

// An algorithm that fails only loses: it may need too much memory, or take zeros for bad data.
static const char *find_fastest(lnr_job *job) {
    const char *names[LNR_MOST_ALGORITHMS], *winner = NULL;
    int count = job->offer_count;
    memcpy((void *)names, (void *)job->offers, sizeof names);
    int64_t best = INT64_MAX, time = 0;
    for (int i = 0; i < count; i++) {
        lnr_status *status = time_algorithm(job, names[i], best, &time);
        if (!status && time < best) {
            best = time;
            winner = names[i];
        }
        lnr_status_free(status);
    }
    return winner;
}

static lnr_status *hold_contest(lnr_job *job, const char **winner) {
    lnr_device *device = job->target->device;
    // The run's own faults must not be taken for an algorithm's.
    LNR_TRY(lnr_device_blame(device, device->plugin->wait(job->task.stream)));
    lnr_status *status = NULL;
    for (int i = 0; i < operand_count(job); i++) {
        if (borrows_memory(job, i)) {
            job->operands[i].memory = (lnr_memory){0};
            status = status ? status : lend_memory(device, &job->operands[i]);
        }
    }
    *winner = status ? NULL : find_fastest(job);
    for (int i = 0; i < operand_count(job); i++) {
        lnr_device_free(device, borrows_memory(job, i) ? job->operands[i].memory.buffer : NULL);
    }
    return status;
}

static lnr_status *resize_by_key(lnr_job *job, const char *key) {
    lnr_target *target = job->target;
    size_t size;
    const char *winner = lnr_cache_get(&target->cache, key, &size);
    LNR_TRY(lnr_job_plan(job, winner));
    // A winner may have gone with its library, or with an older Lanner. An empty one says that
    // every algorithm failed.
    bool is_settled = winner && (job->is_granted || !winner[0]);
    if (is_settled || !target->tunes || job->offer_count < 2) {
        return NULL;
    }
    LNR_TRY(hold_contest(job, &winner));
    winner = winner ? winner : "";
    lnr_cache_put(&target->cache, key, (lnr_bytes){(const uint8_t *)winner, strlen(winner)});
    return lnr_job_plan(job, winner);
}

lnr_status *lnr_job_resize(lnr_job *job) {
    const lnr_target *target = job->target;
    if (target->algorithm || (!target->tunes && !target->cache.path)) {
        return lnr_job_plan(job, target->algorithm);
    }
    lnr_text key = {0};
    write_key(&key, job);
    lnr_status *status = key.exhausted ? lnr_out_of_memory() : resize_by_key(job, key.characters);
    lnr_text_release(&key);
    return status;
}
