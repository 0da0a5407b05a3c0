// Other kernels for the toy plug-in, with the mistakes that `lanner selftest` must find. Relu makes
// the one that the setting "fault" names.

#include <string.h>

#include "toy.h"

static void rectify(const toy_work *work, bool writes_zeros) {
    int64_t count = 1;
    for (int axis = 0; axis < work->y.rank; axis++) {
        count *= work->y.shape[axis];
    }
    for (int64_t i = 0; i < count; i++) {
        float x = ((float *)work->a.elements)[i];
        if (writes_zeros || !(x < 0)) {
            ((float *)work->y.elements)[i] = x < 0 ? 0 : x * work->parameter;
        }
    }
}

static void rectify_all(const toy_work *work) {
    rectify(work, true);
}

// In memory that starts as zeros, this would pass.
static void rectify_with_gaps(const toy_work *work) {
    rectify(work, false);
}

typedef struct plan {
    bool is_risky;
    int runs;
} plan;

static bool has_fault(const lnr_task *task, const char *name) {
    const char *fault = task->engine->option(task, "fault");
    return fault && strcmp(fault, name) == 0;
}

static const char *refuse(const lnr_task *task) {
    return task->inputs[0]->dtype == LNR_FLOAT32 ? NULL : "the toy has only float32";
}

static lnr_status *prepare(lnr_task *task) {
    return has_fault(task, "compile")
               ? task->engine->fail(LNR_DEVICE_FAILED, "it does not compile:\nline 1 is wrong")
               : NULL;
}

static lnr_status *resize(lnr_task *task) {
    task->engine->offer(task, "safe");
    bool is_risky = task->engine->offer(task, "risky");
    *(plan *)task->plan = (plan){is_risky};
    task->algorithm = is_risky ? "risky" : "safe";
    return NULL;
}

static lnr_status *run(const lnr_task *task) {
    plan *planned = task->plan;
    bool is_off = has_fault(task, "value") || (has_fault(task, "algorithm") && planned->is_risky) ||
                  (has_fault(task, "late") && ++planned->runs == 3);
    toy_work work = {has_fault(task, "gaps") ? rectify_with_gaps : rectify_all,
                     toy_array_of(task->inputs[0]), .y = toy_array_of(task->outputs[0]),
                     .parameter = is_off ? 1.0001F : 1};
    return toy_enqueue(task->stream, work);
}

static const char *refuse_unless_idle(const lnr_task *task) {
    return has_fault(task, "idle") ? NULL : "the toy is not idle";
}

static lnr_status *do_nothing(const lnr_task *task) {
    (void)task;
    return NULL;
}

const lnr_device_kernel toy_kernels[] = {
    {"Relu", refuse, prepare, resize, run, .plan_size = sizeof(plan)},
    {"lanner.Conv", refuse_unless_idle, .run = do_nothing},
    {"Gather", refuse_unless_idle, .run = do_nothing},
    {"Det", .run = do_nothing},
    {0},
};
