// All that the C tests need: checks that count, a seeded generator, and a closing line. It takes no
// library, so the tests cross-compile as they are.
//
//     static void adds(void) {
//         CHECK(1 + 1 == 2);
//         CHECK_THAT(sum == 2, "the sum is %d", sum);
//     }
//
//     int main(void) {
//         RUN(adds);
//         return check_finish();
//     }

#ifndef LNR_TESTS_CHECK_H
#define LNR_TESTS_CHECK_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Each notes a fault unless the condition holds, and gives the condition.
#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
#define CHECK_THAT(condition, ...)                                                                 \
    check_gives((condition) || (check_fault(__FILE__, __LINE__, __VA_ARGS__), false))

#define RUN(test) check_run(#test, test)

static struct {
    int passed, failed, faults;
    uint64_t seed;
} check_state;

static inline bool check_gives(bool holds) {
    return holds;
}

__attribute__((format(printf, 3, 4))) static inline void check_fault(const char *file, int line,
                                                                     const char *format, ...) {
    if (check_state.faults++ < 10) {
        va_list arguments;
        va_start(arguments, format);
        printf("%s:%d: ", file, line);
        vprintf(format, arguments);
        printf("\n");
        va_end(arguments);
    }
}

// Every test starts from the same seed.
static inline void check_run(const char *name, void (*test)(void)) {
    check_state.faults = 0;
    check_state.seed = 0;
    test();
    if (check_state.faults) {
        printf("FAIL %s\n", name);
    }
    ++*(check_state.faults ? &check_state.failed : &check_state.passed);
    fflush(stdout);
}

static inline int check_finish(void) {
    printf("%d passed, %d failed\n", check_state.passed, check_state.failed);
    return check_state.failed != 0;
}

// Finishes without the tests that need something optional, unless a native build must have it all.
static inline int check_skip(const char *reason) {
    const char *libraries = getenv("LANNER_LIBRARIES");
    bool is_required = !LANNER_IS_CROSS && libraries && strcmp(libraries, "ON") == 0;
    printf("%s: %s\n", is_required ? "FAIL" : "Skipped", reason);
    return check_finish() || is_required;
}

// A number from `low` to `high`, both included, by a linear congruential generator's top bits.
static inline int64_t check_random(int64_t low, int64_t high) {
    check_state.seed = check_state.seed * 6364136223846793005U + 1442695040888963407U;
    return low + (int64_t)((check_state.seed >> 24) % (uint64_t)(high - low + 1));
}

#endif
