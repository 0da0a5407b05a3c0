// Runs the test of each micro-kernel on every instruction set, with its operands against pages that
// fault: first at their ends, and then at their starts.

#ifndef LNR_TESTS_UKERNEL_HARNESS_H
#define LNR_TESTS_UKERNEL_HARNESS_H

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/system.h"
#include "check.h"
#include "ir/dtype.h"
#include "ukernel/isa.h"
#include "ukernel/ukernel.h"

// The micro-kernels of each program, whose `main` hands its list the macro TEST.
#define PRODUCT_KERNELS(X) X(gemm) X(gemv) X(dots)
#define TRANSPOSE_KERNELS(X) X(transpose)
#define SWEEP_KERNELS(X) X(depthwise) X(pool) X(add_rows)
#define WINOGRAD_KERNELS(X) X(winograd_weights) X(winograd_input) X(winograd_output)
#define ATTENTION_KERNELS(X) X(score_keys) X(weigh_keys)
#define ELEMENTWISE_KERNELS(X) X(unary) X(activate) X(binary) X(affine) X(blend)
#define COLUMN_KERNELS(X) X(softmax_columns) X(reduce_columns) X(column_moments) X(rescale_columns)
#define REDUCE_KERNELS(X) X(normalize) X(softmax_rows) X(reduce_row) COLUMN_KERNELS(X)

#define TEST(name) RUN_ON_EACH_SET(test_##name);
#define RUN_ON_EACH_SET(test) run_on_each_set(#test, test, false)

// A micro-kernel that is in none of those lists stops the build here.
// clang-format off
#define LISTED(name) has_a_test_##name = 1,
enum {
    PRODUCT_KERNELS(LISTED) TRANSPOSE_KERNELS(LISTED) SWEEP_KERNELS(LISTED)
    WINOGRAD_KERNELS(LISTED) ELEMENTWISE_KERNELS(LISTED) REDUCE_KERNELS(LISTED)
    ATTENTION_KERNELS(LISTED)
};
// clang-format on
#define REQUIRE_TEST(name, ...) _Static_assert(has_a_test_##name, #name);
LNR_UKERNELS(REQUIRE_TEST)

enum { SLOTS = 24, SLOT_BYTES = 1 << 20, GUARD_BYTES = 1 << 16 };

// The set under test, and its micro-kernels on floats.
static const lnr_isa *isa;
static const lnr_ukernels *set;

static struct {
    char *slots[SLOTS];
    int slots_used;
    bool at_start;
    char description[256];
} harness;

// Names a case, for any fault in it, and frees the operands of the last.
LNR_PRINTF(1) static inline void begin_case(const char *format, ...) {
    char *text = harness.description;
    int length =
        sprintf(text, "%s, guarded at the %s, ", isa->name, harness.at_start ? "start" : "end");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, sizeof harness.description - (size_t)length, format, arguments);
    va_end(arguments);
    harness.slots_used = 0;
}

static inline char *map_slot(void) {
    char *memory =
        mmap(NULL, SLOT_BYTES + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED ||
        mprotect(memory + GUARD_BYTES, SLOT_BYTES, PROT_READ | PROT_WRITE)) {
        perror("cannot map an operand");
        exit(1);
    }
    return memory + GUARD_BYTES;
}

// Memory that touches a guard page, and lasts until the next case.
static inline void *guarded(size_t bytes) {
    if (harness.slots_used == SLOTS || bytes > SLOT_BYTES) {
        printf("%s: the operands do not fit\n", harness.description);
        exit(1);
    }
    char **slot = &harness.slots[harness.slots_used++];
    *slot = *slot ? *slot : map_slot();
    return harness.at_start ? *slot : *slot + SLOT_BYTES - bytes;
}

// The handler is used once, so the fault comes again and ends the program.
static inline void report_stray_access(int signal_number) {
    (void)signal_number;
    dprintf(STDOUT_FILENO, "%s: an access outside the operands\n", harness.description);
}

// The sets that this CPU has, and then the emulated ones.
static inline const lnr_isa *set_at(int index) {
    int count = 0;
    for (; lnr_isa_available(count); count++) {
        if (count == index) {
            return lnr_isa_available(count);
        }
    }
#ifdef HAS_EMULATED_SETS
    extern const lnr_ukernels lnr_ukernels_emulated_avx512, lnr_ukernels_avx2;
    extern const struct lnr_narrow_ukernels lnr_narrow_emulated_avx512,
        lnr_narrow_emulated_avx512vnni, lnr_narrow_emulated_avxvnni;
    static const lnr_isa emulated[] = {
        {"emulated_avx512", &lnr_ukernels_emulated_avx512, &lnr_narrow_emulated_avx512},
        {"emulated_avx512vnni", &lnr_ukernels_emulated_avx512, &lnr_narrow_emulated_avx512vnni},
        {"emulated_avxvnni", &lnr_ukernels_avx2, &lnr_narrow_emulated_avxvnni},
    };
    if (index - count < (lnr_cpu_has_avx2() ? 3 : 2)) {
        return &emulated[index - count];
    }
#endif
    return NULL;
}

static inline void print_if_skipped(const char *name, const char *why_not) {
    for (int i = 0; set_at(i); i++) {
        if (strcmp(set_at(i)->name, name) == 0) {
            return;
        }
    }
    printf("skips %s: %s\n", name, why_not);
}

static inline void begin_tests(void) {
    static const char *const names[] = {"avx512vnni", "avx512",  "avxvnni",
                                        "avx2",       "neondot", "neon"};
    for (int i = 0; set_at(i); i++) {
        printf("covers %s\n", set_at(i)->name);
    }
    for (size_t i = 0; i < LNR_COUNT(names); i++) {
        print_if_skipped(names[i], "this CPU lacks it");
    }
    print_if_skipped("emulated_avx512", "it needs x86-64 and SIMDe's headers");
    fflush(stdout);
    struct sigaction action = {.sa_handler = report_stray_access, .sa_flags = SA_RESETHAND};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
}

static inline bool repeats_floats(int index) {
    for (int i = 0; i < index; i++) {
        if (set_at(i)->floats == set_at(index)->floats) {
            return true;
        }
    }
    return false;
}

static inline void run_on_each_set(const char *name, void (*test)(void), bool is_narrow) {
    for (int i = 0; (isa = set_at(i)); i++) {
        if (!is_narrow && repeats_floats(i)) {
            continue;
        }
        set = isa->floats;
        harness.at_start = false;
        check_run(name, test);
        harness.at_start = true;
        check_run(name, test);
    }
}

// Sizes from 1 to this meet every tail, both alone and after whole vectors and panels.
static inline int longest(void) {
    return 2 * set->panel_width + 1;
}

#endif
