// Lanner as a guest in other people's processes: threads, forks, idleness, the floating-point mode
// and memory over time. `make test-threads` runs this under ThreadSanitizer.
//
// LANNER_CALLS sets the number of calls with changing shapes.

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "api/common.h"
#include "base/float_mode.h"
#include "base/memory.h"
#include "base/pool.h"

enum { THREADS = 8, WIDTH = 64 };

// With x all ones, every element of y is 2 * WIDTH. It has an arena, a subgraph and a result.
static const char model[] =
    "<ir_version: 10, opset_import: [\"\": 21]> m (float[n,64] x, bool c = {1}) => (float[n,64] "
    "y)\n"
    "<int64[2] square = {64, 64}> {\n"
    "  w = ConstantOfShape <value = float[1] {1}> (square)\n"
    "  h = MatMul(x, w)\n"
    "  y = If(c) <then_branch = t () => (a) { r = Relu(h) s = Softmax(r) u = MatMul(s, w)\n"
    "             v = Mul(u, r) a = Add(v, h) }, else_branch = e () => (b) { b = Neg(h) }> }";

static lnr_session *shared;
static atomic_int wrong_runs;
static atomic_bool is_over;

static lnr_session *load(void) {
    lnr_options *options = NULL;
    lnr_session *session = NULL;
    lnr_status *status = lnr_options_create(&options);
    status = status ? status : lnr_options_set(options, "device", "cpu");
    status = status ? status : lnr_options_set(options, "threads", "3");
    status = status ? status : lnr_session_load_memory(model, strlen(model), options, &session);
    lnr_options_free(options);
    return status_is(status, LNR_OK, "") ? session : NULL;
}

// Stores the result's last element.
static lnr_status *run_on(lnr_session *session, int64_t rows, float element, float *last) {
    lnr_binding x = {"x"}, y = {"y"};
    lnr_status *status = lnr_tensor_create(LNR_FLOAT32, 2, (int64_t[]){rows, WIDTH}, &x.tensor);
    for (int64_t i = 0; !status && i < rows * WIDTH; i++) {
        ((float *)lnr_tensor_data(x.tensor))[i] = element;
    }
    status = status ? status : lnr_session_run(session, &x, 1, &y, 1);
    *last = status ? NAN : ((float *)lnr_tensor_data(y.tensor))[rows * WIDTH - 1];
    lnr_tensor_free(x.tensor);
    lnr_tensor_free(y.tensor);
    return status;
}

static bool runs_right(lnr_session *session, int64_t rows) {
    float last;
    bool is_right = status_is(run_on(session, rows, 1, &last), LNR_OK, "") && last == 2 * WIDTH;
    wrong_runs += !is_right;
    return is_right;
}

static void on_all_threads(void *(*work)(void *), void *argument) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_create(&threads[i], NULL, work, argument) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    CHECK(wrong_runs == 0);
}

// Forks and threads -------------------------------------------------------------------------------

static bool holds_in_a_child(bool (*test)(void)) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        alarm(120); // Only a hang takes this long.
        _exit(!test());
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool loads_and_runs(void) {
    lnr_session *own = load();
    bool is_right = runs_right(own, 700) && runs_right(shared, 700);
    lnr_session_free(own);
    return is_right;
}

static void *load_and_run(void *rounds) {
    for (int i = 0; rounds ? i < *(int *)rounds : !is_over; i++) {
        loads_and_runs();
    }
    return NULL;
}

static void loads_and_runs_on_many_threads(void) {
    on_all_threads(load_and_run, &(int){3});
}

static void works_after_a_fork_in_the_middle_of_all_that(void) {
    pthread_t busy;
    CHECK(pthread_create(&busy, NULL, load_and_run, NULL) == 0);
    for (int i = 0; i < 10; i++) {
        CHECK(holds_in_a_child(loads_and_runs));
    }
    is_over = true;
    pthread_join(busy, NULL);
}

static void *do_nothing(void *nothing) {
    return nothing;
}

// No stack of this size can be mapped, so no thread starts.
static bool runs_without_threads(void) {
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, (size_t)1 << 60);
    pthread_setattr_default_np(&huge);
    return pthread_create(&(pthread_t){0}, NULL, do_nothing, NULL) != 0 && loads_and_runs();
}

static void does_without_threads_that_it_cannot_start(void) {
    CHECK(holds_in_a_child(runs_without_threads));
}

static long count_switches(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

// A thread that polls is switched out often, and one that spins uses up the whole nap.
static void sleeps_when_idle(void) {
    runs_right(shared, 700);
    bool is_quiet = false;
    for (int naps = 0; naps < 50 && !is_quiet; naps++) {
        long switches = count_switches();
        clock_t start = clock();
        nanosleep(&(struct timespec){0, 100000000}, NULL);
        is_quiet = count_switches() - switches < 5 && clock() - start < CLOCKS_PER_SEC / 200;
    }
    CHECK(is_quiet);
}

// The floating-point mode -------------------------------------------------------------------------

static void neither_heeds_nor_changes_the_callers_mode(void) {
    float usual, found;
    CHECK_OK(run_on(shared, 700, 0.1F, &usual));
    fesetround(FE_UPWARD);
    lnr_float_mode mode = lnr_float_mode_get() & ~(lnr_float_mode)LNR_MODE_FLAGS;
    lnr_session *own = load();
    CHECK_OK(run_on(own, 700, 0.1F, &found));
    CHECK((lnr_float_mode_get() & ~(lnr_float_mode)LNR_MODE_FLAGS) == mode);
    fesetround(FE_TONEAREST);
    CHECK(found == usual);
    lnr_session_free(own);
}

static void note_mode(const void *modes, int64_t index, int worker) {
    (void)worker;
    nanosleep(&(struct timespec){0, 100000}, NULL); // So that the helpers get some.
    ((lnr_float_mode *)modes)[index] = lnr_float_mode_get() & ~(lnr_float_mode)LNR_MODE_FLAGS;
}

static void flushes_denormals_in_products_on_every_thread(void) {
    float last;
    CHECK_OK(run_on(shared, 700, 1e-40F, &last));
    CHECK(last == 0 && *(volatile float[]){1e-40F} * 2 > 0);

    lnr_float_mode modes[100], before = lnr_float_mode_set(LNR_FLUSHING_MODE);
    lnr_parallel_for(3, 100, note_mode, modes);
    lnr_float_mode_set(before);
    for (int i = 0; i < 100; i++) {
        CHECK(modes[i] == LNR_FLUSHING_MODE);
    }
}

// Memory ------------------------------------------------------------------------------------------

static double resident_mib(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "re");
    if (file) {
        pages = fscanf(file, "%*d %ld", &pages) == 1 ? pages : 0;
        fclose(file);
    }
    return (double)(pages * sysconf(_SC_PAGESIZE)) / (1 << 20);
}

static void *call_with_changing_shapes(void *calls) {
    for (long i = 0; i < *(long *)calls; i++) {
        runs_right(shared, 1 + i * 7 % 61);
    }
    return NULL;
}

static void stays_flat(void) {
    const char *setting = getenv("LANNER_CALLS");
    long calls = setting ? strtol(setting, NULL, 10) : LANNER_IS_CROSS ? 160 : 1600;
    on_all_threads(call_with_changing_shapes, &(long){calls / 10 / THREADS});
    size_t held = lnr_memory_held();
    double resident = resident_mib();
    on_all_threads(call_with_changing_shapes, &(long){calls / THREADS});
    printf("%ld calls: %.1f MiB resident before, and %.1f after\n", calls, resident,
           resident_mib());
    CHECK(lnr_memory_held() < held + (2 << 20));
}

static void *call_with_a_huge_input(void *rows) {
    runs_right(shared, *(int64_t *)rows);
    return NULL;
}

static void gives_back_what_huge_inputs_took(void) {
    lnr_session_free(shared);
    shared = load();
    runs_right(shared, 1);
    size_t before = lnr_memory_held();
    on_all_threads(call_with_a_huge_input, &(int64_t){10000});
    CHECK(lnr_memory_held() > before + (4 << 20));
    for (int i = 0; i < 600; i++) {
        runs_right(shared, 1);
    }
    CHECK_THAT(lnr_memory_held() < before + (4 << 20), "%zu bytes more",
               lnr_memory_held() - before);
}

static void keeps_within_a_cap(void) {
    float last;
    lnr_set_memory_limit(lnr_memory_held() + (8 << 20));
    CHECK_FAILS(run_on(shared, 20000, 1, &last), LNR_OUT_OF_MEMORY, "out of memory");
    CHECK(runs_right(shared, 100));
    lnr_set_memory_limit(0);
}

int main(void) {
    shared = load();
    RUN(loads_and_runs_on_many_threads);
    RUN(sleeps_when_idle);
    RUN(neither_heeds_nor_changes_the_callers_mode);
    RUN(flushes_denormals_in_products_on_every_thread);
    RUN(stays_flat);
    RUN(gives_back_what_huge_inputs_took);
    RUN(keeps_within_a_cap);
#if !defined(__SANITIZE_THREAD__) && !LNR_SANITIZING && !LANNER_IS_CROSS
    RUN(works_after_a_fork_in_the_middle_of_all_that);
    RUN(does_without_threads_that_it_cannot_start);
#else
    (void)works_after_a_fork_in_the_middle_of_all_that;
    (void)does_without_threads_that_it_cannot_start;
    puts("The tests that fork are left to a plain build: sanitizers and QEMU have locks of their "
         "own");
#endif
    lnr_session_free(shared);
    return check_finish() || lnr_memory_held() != 0;
}
