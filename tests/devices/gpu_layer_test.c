// The shared GPU layer on an OpenCL device, under an engine that has a cache of one entry.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "backends/gpu/api.h"
#include "backends/gpu/plugins.h"
#include "backends/gpu/source.h"
#include "check.h"

static const lnr_plugin *const plugin = &lnr_opencl_plugin;
static lnr_gpu *gpu;

// Faults if the addend is negative.
static const char adder[] = "#include \"fault.h\"\n"
                            "#include \"fault.h\"\n"
                            "typedef struct { int addend; } sizes;\n"
                            "KERNEL(add, 64)(BUFFER(x), BUFFER(faults), sizes with) {\n"
                            "    SHARED int unused_and_not_warned_of[4];\n"
                            "    OPEN(int, x);\n"
                            "    OPEN(int, faults);\n"
                            "    x[GROUP_ID * 64 + LOCAL_ID] += with.addend;\n"
                            "    if (faults && with.addend < 0) atomic_max(faults, FAULT_INDEX);\n"
                            "}\n";

static struct {
    bool exists;
    char key[64];
    char *bytes;
    size_t size;
    int writes;
} cache;

static bool caches(const lnr_task *task) {
    (void)task;
    return cache.exists;
}

static const void *recall(const lnr_task *task, const char *key, size_t *size) {
    (void)task;
    *size = cache.size;
    return strcmp(key, cache.key) == 0 ? cache.bytes : NULL;
}

static void remember(const lnr_task *task, const char *key, const void *bytes, size_t size) {
    (void)task;
    snprintf(cache.key, sizeof cache.key, "%s", key);
    cache.bytes = memcpy(realloc(cache.bytes, size), bytes, size);
    cache.size = size;
    cache.writes++;
}

static const char *option(const lnr_task *task, const char *key) {
    (void)task;
    (void)key;
    return NULL;
}

static const lnr_engine engine = {
    .option = option, .caches = caches, .recall = recall, .remember = remember};

// Consumes the status.
static bool fails(lnr_status *status, lnr_code code, const char *words) {
    const char *message = status ? lnr_status_message(status) : "it succeeded";
    bool holds = CHECK_THAT(status && lnr_status_code(status) == code && strstr(message, words),
                            "expected \"%s\", but: %s", words, message);
    lnr_status_free(status);
    return holds;
}

static bool succeeds(lnr_status *status) {
    bool holds = CHECK_THAT(!status, "%s", lnr_status_message(status));
    lnr_status_free(status);
    return holds;
}

static lnr_task start_task(void) {
    lnr_task task = {.engine = &engine, .device = gpu};
    if (!succeeds(plugin->create_stream(gpu, &task.stream))) {
        exit(1);
    }
    return task;
}

// Adds to 128 numbers that lie in the middle of a buffer, again and again.
static lnr_status *add(const lnr_task *task, int addend, int times, bool reports) {
    int32_t numbers[128];
    for (int i = 0; i < 128; i++) {
        numbers[i] = i;
    }
    lnr_memory x = {.offset = 16}, faults = reports ? lnr_gpu_faults(task) : (lnr_memory){0};
    LNR_TRY(plugin->allocate(gpu, 1024, &x.buffer));
    LNR_TRY(plugin->upload(task->stream, x, numbers, sizeof numbers));
    for (int i = 0; i < times; i++) {
        lnr_gpu_launch launch;
        LNR_TRY(lnr_gpu_plan_text(task, &launch, adder, "add", 2, 64));
        LNR_TRY(LNR_GPU_LAUNCH(task, &launch, &addend, x, faults));
    }
    LNR_TRY(plugin->download(task->stream, numbers, x, sizeof numbers));
    lnr_status *status = plugin->wait(task->stream);
    plugin->free(gpu, x.buffer);
    for (int i = 0; i < 128 && !status; i++) {
        if (numbers[i] != i + addend * times) {
            status = lnr_fail(LNR_DEVICE_FAILED, "number %d is %d", i, numbers[i]);
        }
    }
    return status;
}

static void assembles_each_file_once(void) {
    lnr_text text = {0};
    succeeds(lnr_gpu_assemble("prelude_opencl.cl", " f16  wide", adder, &text));
    const char *start = "#define VARIANT_f16 1\n#define VARIANT_wide 1\n#line 1 \"prelude_opencl";
    const char *first = strstr(text.characters, "FAULT_NONE");
    CHECK(strncmp(text.characters, start, strlen(start)) == 0);
    CHECK(first && !strstr(first + 1, "FAULT_NONE"));
    CHECK(!strstr(text.characters, "#include") && !strstr(text.characters, "//"));
    lnr_text_release(&text);
}

static void reports_a_fault_once(void) {
    lnr_task task = start_task();
    succeeds(add(&task, -1, 1, false));
    succeeds(add(&task, 1, 1, true));
    fails(add(&task, -1, 1, true), LNR_INVALID_ARGUMENT, "an index is out of range");
    succeeds(add(&task, 1, 1, true));
    plugin->free_stream(task.stream);
}

static void *add_on_a_thread(void *task) {
    static _Atomic int last_addend;
    return add(task, ++last_addend, 300, false);
}

static void threads_share_a_kernel(void) {
    pthread_t threads[4];
    lnr_task tasks[4];
    for (int i = 0; i < 4; i++) {
        tasks[i] = start_task();
        pthread_create(&threads[i], NULL, add_on_a_thread, &tasks[i]);
    }
    for (int i = 0; i < 4; i++) {
        void *status;
        pthread_join(threads[i], &status);
        succeeds(status);
        plugin->free_stream(tasks[i].stream);
    }
}

static void keeps_programs_in_the_cache(void) {
    lnr_task task = start_task();
    succeeds(add(&task, 1, 1, false));
    cache.exists = true;
    succeeds(add(&task, 1, 3, false));
    CHECK(cache.writes == 1); // Though it was compiled before there was a cache.

    succeeds(lnr_gpu_start(gpu)); // As in a new process.
    succeeds(add(&task, 1, 3, false));
    CHECK(cache.writes == 1);

    memset(cache.bytes, 'x', cache.size);
    succeeds(lnr_gpu_start(gpu));
    succeeds(add(&task, 1, 3, false));
    CHECK(cache.writes == 2 && cache.bytes[0] != 'x');

    cache.exists = false;
    free(cache.bytes);
    plugin->free_stream(task.stream);
}

static void says_why_a_kernel_cannot_run(void) {
    lnr_task task = {.engine = &engine, .device = gpu};
    lnr_gpu_launch launch;
    const char *wrong = "#include \"fault.h\"\nint x = unheard_of;";
    for (int i = 0; i < 2; i++) {
        fails(lnr_gpu_plan_text(&task, &launch, wrong, "f", 1, 1), LNR_DEVICE_FAILED, "program:2:");
    }
    fails(lnr_gpu_plan(&task, &launch, "absent", "f32", "f", 1, 1), LNR_DEVICE_FAILED,
          "kernel f of absent.cl as f32: the kernels have no file \"absent.cl\"");
    fails(lnr_gpu_plan_text(&task, &launch, adder, "other", 1, 1), LNR_DEVICE_FAILED,
          "CL_INVALID_KERNEL_NAME");
    fails(lnr_gpu_plan_text(&task, &launch, "KERNEL(f, 65536)() {}", "f", 1, 65536),
          LNR_DEVICE_FAILED, "it needs groups of 65536 work-items");

    // Few elements, but far apart.
    lnr_operand wide = {LNR_FLOAT32, 1, (int64_t[]){3}, (int64_t[]){-(1 << 30)}};
    task.inputs = (const lnr_operand *[]){NULL, &wide};
    task.input_count = 2;
    fails(lnr_gpu_plan_text(&task, &launch, adder, "add", 1, 64), LNR_UNSUPPORTED,
          "input 1 spans 2147483649 elements");
}

static void runs_out_of_memory(void) {
    void *buffer;
    fails(plugin->allocate(gpu, INT64_C(1) << 50, &buffer), LNR_OUT_OF_MEMORY,
          "1125899906842624 bytes");
}

// Programs last until the process ends, and drivers leak.
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) {
    return 1;
}

int main(void) {
    RUN(assembles_each_file_once);

    int count;
    lnr_status *missing = plugin->list(&count);
    if (missing) {
        return check_skip(lnr_status_message(missing));
    }
    if (!succeeds(plugin->open(0, (void **)&gpu))) {
        return 1;
    }
    RUN(reports_a_fault_once);
    RUN(threads_share_a_kernel);
    RUN(keeps_programs_in_the_cache);
    RUN(says_why_a_kernel_cannot_run);
    RUN(runs_out_of_memory);
    return check_finish();
}
