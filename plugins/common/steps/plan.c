// Gathers a node's steps at `resize`, and gives them their addresses at `run`.

#include <stdlib.h>

#include "steps.h"

const lnr_device_kernel *const step_kernels[] = {
    layer_kernels, elementwise_kernels, normalize_kernels, move_kernels, resize_kernels, NULL,
};

// Claiming ----------------------------------------------------------------------------------------

const char *refuse_lacks(const lnr_task *task, lnr_dtype dtype, primitives more) {
    const recipe *needed = task->kernel->detail;
    primitives all = NEEDS(needed->main) | needed->others | more;
    if (dtype != LNR_FLOAT32 && dtype != LNR_FLOAT16) {
        return "it computes only on float32 and float16";
    }
    const char *refusal =
        all >> PRIMITIVE_COUNT ? "it lacks the activation" : refuse_rank(task, MOST_STEP_AXES);
    for (int what = 0; !refusal && what < PRIMITIVE_COUNT; what++) {
        refusal = all & NEEDS(what) ? library_refuse(task, (primitive)what, dtype) : NULL;
    }
    return refusal;
}

const char *refuse_first(const lnr_task *task) {
    return refuse_lacks(task, task->inputs[0]->dtype, 0);
}

const char *refuse_all(const lnr_task *task) {
    const lnr_attribute *activation = attribute(task, "activation");
    lnr_dtype dtype = task->inputs[0]->dtype;
    const char *refusal = refuse_other_types(task, dtype);
    return refusal
               ? refusal
               : refuse_lacks(task, dtype, activation ? activation_needs(activation->string) : 0);
}

// Tensors -----------------------------------------------------------------------------------------

int64_t element_size(lnr_dtype dtype) {
    return dtype == LNR_BOOL ? 1 : dtype == LNR_FLOAT16 ? 2 : 4;
}

tensor dense(lnr_dtype dtype, shape dims) {
    tensor made = {.dtype = dtype, .dims = dims};
    for (int64_t axis = dims.rank, stride = 1; axis--; stride *= dims.sizes[axis]) {
        made.strides[axis] = stride;
    }
    return made;
}

tensor reshape(tensor x, shape dims) {
    tensor made = dense(x.dtype, dims);
    made.where = x.where;
    return made;
}

tensor input(const lnr_task *task, int index) {
    return reshape((tensor){INPUT(index), task->inputs[index]->dtype},
                   shape_of(task->inputs[index]));
}

tensor output(const lnr_task *task) {
    return reshape((tensor){OUTPUT, task->outputs[0]->dtype}, shape_of(task->outputs[0]));
}

tensor in_scratch(lnr_task *task, tensor x) {
    x.where = reserve_bytes(task, count_of(x.dims) * element_size(x.dtype));
    return x;
}

// Planning ----------------------------------------------------------------------------------------

static bool has_room(plan *self) {
    if (self->count == self->capacity) {
        int capacity = 2 * self->capacity + 2;
        step *steps = realloc(self->steps, (size_t)capacity * sizeof *steps);
        self->steps = steps ? steps : self->steps;
        self->capacity = steps ? capacity : self->capacity;
    }
    self->is_exhausted |= self->count == self->capacity;
    return !self->is_exhausted;
}

tensor add_step(lnr_task *task, step call) {
    plan *self = task->plan;
    call.y = call.y.where.kind == NOWHERE ? in_scratch(task, call.y) : call.y;
    if (has_room(self)) {
        self->steps[self->count++] = call;
    }
    return call.y;
}

// A result in scratch is the last step's, and the last that was reserved.
lnr_status *finish(lnr_task *task, tensor y) {
    plan *self = task->plan;
    if (y.where.kind == IN_INPUT) {
        shape flat = SHAPE(count_of(y.dims));
        add_step(task, (step){COPY, reshape(output(task), flat), {reshape(y, flat)}});
    }
    if (self->is_exhausted) {
        return task->engine->fail(LNR_OUT_OF_MEMORY, "out of memory");
    }
    if (y.where.kind == IN_SCRATCH) {
        self->steps[self->count - 1].y.where = OUTPUT;
        task->scratch_size = y.where.memory.offset;
    }
    int64_t workspace_size = 0;
    for (step *each = self->steps; each < self->steps + self->count; each++) {
        TRY(library_plan(task, each));
        workspace_size =
            each->workspace_size > workspace_size ? each->workspace_size : workspace_size;
    }
    self->workspace = reserve_bytes(task, workspace_size);
    return NULL;
}

void forget_plan(void *made) {
    plan *self = made;
    for (int i = 0; i < self->count; i++) {
        library_forget(self->steps[i].made);
    }
    free(self->steps);
}

// Running -----------------------------------------------------------------------------------------

lnr_status *run_plan(const lnr_task *task) {
    const plan *self = task->plan;
    for (const step *each = self->steps; each < self->steps + self->count; each++) {
        addresses at = {locate(task, each->y.where)};
        for (int i = 0; i < MOST_OPERANDS; i++) {
            at.x[i] = locate(task, each->x[i].where);
        }
        at.workspace = each->workspace_size ? locate(task, self->workspace) : NULL;
        TRY(library_run(task, each, &at));
    }
    return NULL;
}
