// Shows nodes to a plug-in's kernels, and answers what they ask of the engine.

#include "device/job.h"

#include "backends/operand.h"
#include "ops/window.h"

// The engine's table ------------------------------------------------------------------------------

// The kernel may not change its task, but the job is the engine's.
static lnr_job *job_of(const lnr_task *task) {
    return (lnr_job *)task;
}

static const lnr_attribute *attribute(const lnr_task *task, const char *name) {
    return lnr_node_attribute(task->node, name);
}

static const char *option(const lnr_task *task, const char *key) {
    return lnr_target_setting(job_of(task)->target, key);
}

static lnr_status *store(const lnr_task *task, const void *bytes, int64_t size,
                         lnr_memory *memory) {
    return lnr_target_store(job_of(task)->target, bytes, size, memory);
}

static void window(const lnr_task *task, int axis, lnr_window_axis *described) {
    lnr_view input = lnr_operand_view(task->inputs[0]), output = lnr_operand_view(task->outputs[0]);
    bool has_weights = task->input_count > 1 && task->inputs[1];
    lnr_view weights = has_weights ? lnr_operand_view(task->inputs[1]) : input;
    lnr_window whole = lnr_window_of(task->node, &input, has_weights ? &weights : NULL, &output);
    *described =
        axis >= 0 && axis < whole.rank ? whole.axes[axis] : (lnr_window_axis){1, 1, 1, 1, 1};
}

static bool offer(const lnr_task *task, const char *algorithm) {
    lnr_job *job = job_of(task);
    int i = 0;
    while (i < job->offer_count && strcmp(job->offers[i], algorithm) != 0) {
        i++;
    }
    if (i == job->offer_count && i < LNR_MOST_ALGORITHMS) {
        job->offers[job->offer_count++] = algorithm;
    }
    bool is_wanted = job->wish && strcmp(job->wish, algorithm) == 0;
    job->is_granted |= is_wanted;
    return is_wanted;
}

void lnr_job_start_key(const lnr_job *job, const char *kind, lnr_text *key) {
    const lnr_device *device = job->target->device;
    lnr_text_append(key, "%s\n%s\n%s\n%s\n", device->backend, device->info.description,
                    device->info.driver, kind);
}

static bool caches(const lnr_task *task) {
    return job_of(task)->target->cache.path != NULL;
}

static lnr_text program_key(const lnr_task *task, const char *key) {
    lnr_text whole = {0};
    lnr_job_start_key(job_of(task), "program", &whole);
    lnr_text_append(&whole, "%s", key);
    return whole;
}

static const void *recall(const lnr_task *task, const char *key, size_t *size) {
    lnr_text whole = program_key(task, key);
    const void *bytes = whole.exhausted
                            ? NULL
                            : lnr_cache_get(&job_of(task)->target->cache, whole.characters, size);
    lnr_text_release(&whole);
    return bytes;
}

static void remember(const lnr_task *task, const char *key, const void *bytes, size_t size) {
    lnr_text whole = program_key(task, key);
    if (caches(task) && !whole.exhausted) {
        lnr_cache_put(&job_of(task)->target->cache, whole.characters, (lnr_bytes){bytes, size});
    }
    lnr_text_release(&whole);
}

const lnr_engine lnr_the_engine = {
    LNR_PLUGIN_VERSION, lnr_fail, attribute, option, store, window, offer, caches, recall, remember,
};

// Making jobs -------------------------------------------------------------------------------------

static const lnr_operand *describe(lnr_arena *arena, const lnr_value *value, lnr_operand *operand) {
    if (!value) {
        return NULL;
    }
    const lnr_type *type = &value->type;
    int64_t *shape = LNR_ARENA_NEW(arena, int64_t, (size_t)lnr_max(type->rank, 0));
    for (int axis = 0; shape && axis < type->rank; axis++) {
        shape[axis] = lnr_dim_is_int(type->shape[axis]) ? type->shape[axis].value : -1;
    }
    *operand = (lnr_operand){type->dtype, type->rank, shape};
    if (value->constant) {
        operand->strides = value->constant->view.strides;
        operand->is_constant = true;
        operand->host = type->data;
    }
    return operand;
}

lnr_job *lnr_job_create(lnr_arena *arena, lnr_target *target, const lnr_device_kernel *kernel,
                        const lnr_node *node) {
    int inputs = node->op->view ? 1 : lnr_node_input_width(node);
    int outputs = node->op->view ? 1 : lnr_node_output_width(node);
    size_t count = (size_t)inputs + (size_t)outputs;
    lnr_job *job = LNR_ARENA_NEW(arena, lnr_job, 1);
    lnr_operand *operands = LNR_ARENA_NEW(arena, lnr_operand, count);
    const lnr_operand **pointers = LNR_ARENA_NEW(arena, const lnr_operand *, count);
    void *plan = lnr_arena_allocate(arena, 1, kernel->plan_size);
    if (arena->exhausted) {
        return NULL;
    }
    for (int i = 0; i < inputs + outputs; i++) {
        const lnr_value *value =
            i < inputs ? lnr_node_input(node, i) : lnr_node_output(node, i - inputs);
        pointers[i] = describe(arena, value, &operands[i]);
    }
    if (node->op->view) {
        // The shape depends on which output is copied, and the elements start elsewhere.
        static const int64_t unknown[LNR_MAX_RANK] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
        int rank = node->outputs[0] ? node->outputs[0]->type.rank : LNR_UNKNOWN_RANK;
        operands[0] = operands[1] = (lnr_operand){operands[0].dtype, rank, unknown};
        pointers[1] = &operands[1];
    }
    lnr_task task = {&lnr_the_engine,   kernel, node,    target->device->state, pointers,
                     pointers + inputs, inputs, outputs, .plan = plan};
    *job = (lnr_job){task, target, operands};
    return arena->exhausted ? NULL : job;
}

const lnr_device_kernel *lnr_plugin_kernel(const lnr_plugin *plugin, size_t index) {
    for (const lnr_device_kernel *const *family = plugin->families; *family; family++) {
        for (const lnr_device_kernel *kernel = *family; kernel->op; kernel++) {
            if (index-- == 0) {
                return kernel;
            }
        }
    }
    return NULL;
}

static const char *ask(lnr_target *target, const lnr_device_kernel *kernel, const lnr_node *node) {
    if (kernel->prepare && node->cannot_pack) {
        return "its weights cannot be checked, since its input's rank is unknown";
    }
    if (!kernel->refuse) {
        return NULL;
    }
    lnr_arena arena = {0};
    lnr_job *job = lnr_job_create(&arena, target, kernel, node);
    const char *refusal = job ? kernel->refuse(&job->task) : "the host ran out of memory";
    node->graph->arena.exhausted |= !job;
    lnr_arena_release(&arena);
    return refusal;
}

const lnr_device_kernel *lnr_job_find_kernel(lnr_target *target, const lnr_node *node,
                                             const char **refusal) {
    const char *op = node->op->view ? "lanner.Copy" : node->op_name;
    *refusal = "the device has no kernel for the operator";
    for (const lnr_device_kernel *const *family = target->device->plugin->families; *family;
         family++) {
        for (const lnr_device_kernel *kernel = *family; kernel->op; kernel++) {
            if (strcmp(kernel->op, op) == 0 && !(*refusal = ask(target, kernel, node))) {
                return kernel;
            }
        }
    }
    return NULL;
}

// Their life cycle --------------------------------------------------------------------------------

static lnr_status *prepare(lnr_job *job) {
    lnr_task *task = &job->task;
    for (int i = 0; i < task->input_count; i++) {
        if (job->operands[i].is_constant) {
            lnr_tensor *constant = lnr_node_input(task->node, i)->constant;
            LNR_TRY(lnr_tensor_align(constant));
            job->operands[i].host = constant->view.data;
        }
    }
    return task->kernel->prepare(task);
}

lnr_status *lnr_job_prepare(lnr_target *target, const lnr_device_kernel *kernel,
                            const lnr_node *node, void **prepared, unsigned *absorbed) {
    if (!kernel->prepare) {
        return NULL;
    }
    lnr_arena arena = {0};
    lnr_job *job = lnr_job_create(&arena, target, kernel, node);
    lnr_status *status = job ? prepare(job) : lnr_out_of_memory();
    if (job) {
        *prepared = job->task.prepared;
        *absorbed = job->task.absorbed;
    }
    lnr_arena_release(&arena);
    return status;
}

void lnr_job_forget(lnr_job *job) {
    if (job->has_plan && job->task.kernel->forget) {
        job->task.kernel->forget(job->task.plan);
    }
    job->has_plan = false;
}

lnr_status *lnr_job_plan(lnr_job *job, const char *wish) {
    lnr_task *task = &job->task;
    lnr_job_forget(job);
    memset(task->plan, 0, task->kernel->plan_size);
    task->scratch_size = 0;
    task->algorithm = job->target->device->backend;
    job->wish = wish;
    job->is_granted = false;
    job->offer_count = 0;
    job->has_plan = task->kernel->resize != NULL;
    return job->has_plan ? task->kernel->resize(task) : NULL;
}
