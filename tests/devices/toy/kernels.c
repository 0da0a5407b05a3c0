// The toy plug-in's kernels: a few for float32, and a copy.

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "toy.h"

static int64_t count_of(const toy_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        count *= array->shape[axis];
    }
    return count;
}

// The element that position `index` of `whole` broadcasts from.
static void *element(const toy_array *array, const toy_array *whole, int64_t index) {
    int64_t offset = 0;
    for (int back = 1; back <= array->rank; back++) {
        int64_t size = whole->shape[whole->rank - back];
        int axis = array->rank - back;
        offset += array->shape[axis] == 1 ? 0 : index % size * array->strides[axis];
        index /= size;
    }
    return array->elements + offset * array->size;
}

static void copy(const toy_work *work) {
    for (int64_t i = 0; i < count_of(&work->y); i++) {
        memcpy(element(&work->y, &work->y, i), element(&work->a, &work->y, i), work->y.size);
    }
}

static void add(const toy_work *work) {
    for (int64_t i = 0; i < count_of(&work->y); i++) {
        ((float *)work->y.elements)[i] =
            *(float *)element(&work->a, &work->y, i) + *(float *)element(&work->b, &work->y, i);
    }
}

static void rectify(const toy_work *work) {
    if (work->dawdles) {
        nanosleep(&(struct timespec){0, 20000000}, NULL);
    }
    for (int64_t i = 0; i < count_of(&work->y); i++) {
        float x = ((float *)work->a.elements)[i];
        ((float *)work->y.elements)[i] = !(x < 0)               ? x
                                         : work->parameter == 0 ? 0
                                                                : work->parameter * x;
    }
}

static void multiply(const toy_work *work) {
    const float *a = (float *)work->a.elements, *b = (float *)work->b.elements;
    int64_t depth = work->b.shape[0], columns = work->b.shape[1];
    for (int64_t i = 0; i < count_of(&work->y); i++) {
        float sum = 0;
        for (int64_t k = 0; k < depth; k++) {
            sum += a[i / columns * depth + k] * b[k * columns + i % columns];
        }
        ((float *)work->y.elements)[i] = sum;
    }
}

// The life cycle ----------------------------------------------------------------------------------

typedef struct plan {
    bool dawdles;
} plan;

static const char *refuse_types(const lnr_task *task) {
    return task->inputs[0]->dtype == LNR_FLOAT32 ? NULL : "the toy has only float32";
}

static const char *refuse_copy(const lnr_task *task) {
    return task->inputs[0]->dtype == LNR_INT64 ? NULL : refuse_types(task);
}

static const char *refuse_product(const lnr_task *task) {
    const lnr_engine *engine = task->engine;
    bool is_fused =
        task->input_count > 2 &&
        (task->inputs[2] || task->inputs[3] ||
         strcmp(engine->attribute(task, "activation")->string, "none") != 0 ||
         engine->attribute(task, "transB")->integer || engine->attribute(task, "alpha")->real != 1);
    return is_fused || task->inputs[1]->rank != 2 ? "the toy has only plain products"
                                                  : refuse_types(task);
}

// It keeps a copy of its own of constant weights.
static lnr_status *prepare_product(lnr_task *task) {
    const lnr_operand *b = task->inputs[1];
    if (!b->is_constant) {
        return NULL;
    }
    task->prepared = malloc(sizeof(lnr_memory));
    task->absorbed = 1 << 1;
    toy.lives++;
    return task->engine->store(task, b->host, b->shape[0] * b->shape[1] * 4, task->prepared);
}

static void release(void *prepared) {
    free(prepared);
    toy.lives--;
}

static lnr_status *resize(lnr_task *task) {
    (void)task;
    toy.lives++;
    return toy_call('S');
}

// Left to itself, it makes the worse choice.
static lnr_status *resize_with_choice(lnr_task *task) {
    task->engine->offer(task, "slow");
    bool dawdles = !task->engine->offer(task, "quick");
    *(plan *)task->plan = (plan){dawdles};
    task->algorithm = dawdles ? "slow" : "quick";
    task->scratch_size = 100;
    return resize(task);
}

static void forget(void *planned) {
    (void)planned;
    toy.lives--;
}

static lnr_status *run(const lnr_task *task) {
    const lnr_attribute *alpha = task->engine->attribute(task, "alpha");
    toy_work work = *(const toy_work *)task->kernel->detail;
    work.a = toy_array_of(task->inputs[0]);
    work.y = toy_array_of(task->outputs[0]);
    work.parameter = alpha ? alpha->real : 0;
    work.dawdles = ((const plan *)task->plan)->dawdles;
    if (task->input_count > 1) {
        lnr_operand b = *task->inputs[1];
        b.memory = task->prepared ? *(const lnr_memory *)task->prepared : b.memory;
        work.b = toy_array_of(&b);
    }
    lnr_status *status = toy_call('K');
    if (!status && (task->outputs[0]->memory.offset % 16 != 0 || task->scratch.offset % 256 != 0 ||
                    (work.perform != copy && task->inputs[0]->memory.offset % 16 != 0))) {
        return task->engine->fail(LNR_DEVICE_FAILED, "an operand is misaligned");
    }
    return status ? status : toy_enqueue(task->stream, work);
}

#define DOES(function)                                                                             \
    .run = run, .forget = forget, .plan_size = sizeof(plan), .detail = &(const toy_work) {         \
        function                                                                                   \
    }

const lnr_device_kernel toy_kernels[] = {
    {"lanner.Copy", refuse_copy, NULL, resize, DOES(copy), .strided = 1},
    {"Add", refuse_types, NULL, resize, DOES(add), .strided = 3, .in_place = true},
    {"Relu", refuse_types, NULL, resize, DOES(rectify), .in_place = true},
    {"LeakyRelu", refuse_types, NULL, resize_with_choice, DOES(rectify), .in_place = true},
    {"MatMul", refuse_product, prepare_product, resize, DOES(multiply), .release = release},
    {"lanner.MatMul", refuse_product, prepare_product, resize, DOES(multiply), .release = release},
    {0},
};
