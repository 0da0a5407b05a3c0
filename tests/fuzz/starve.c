// Fails each allocation in turn while a model is loaded, run, printed and simplified. Every failure
// must give LNR_OUT_OF_MEMORY or the usual result, leak nothing, and leave the session usable.
//
//     fuzz_starve FILE...
//
// The models must not draw random numbers. The linker sends the engine's calls of the C library
// here.

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/recycle.h"
#include "fuzz/fuzz.h"

// The allocations that are yet to succeed, or less than 0 if none is to fail.
static long countdown = -1;
static bool keeps_failing, has_failed;

static bool fails(void) {
    bool fails_now = countdown == 0;
    countdown -= countdown > 0 || (fails_now && !keeps_failing);
    has_failed |= fails_now;
    errno = fails_now ? ENOMEM : errno;
    return fails_now;
}

#define WRAP(type, name, parameters, arguments, failure)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return fails() ? (failure) : __real_##name arguments;                                      \
    }

WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(int, posix_memalign, (void **block, size_t unit, size_t size), (block, unit, size), ENOMEM)
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset), MAP_FAILED)

typedef struct trial {
    const char *path;
    lnr_options *options;
    lnr_session *session;
    uint64_t digest;
} trial;

static lnr_status *load_and_run(trial *it) {
    LNR_TRY(lnr_session_load(it->path, it->options, &it->session));
    return fuzz_run(it->session, 1, &it->digest);
}

static lnr_status *simplify_and_print(trial *it) {
    lnr_graph *graph, *simplified = NULL;
    char *text = NULL;
    LNR_TRY(lnr_graph_load(it->path, &graph));
    lnr_status *status = lnr_graph_simplify(graph, NULL, NULL, 0, &simplified);
    status = status ? status : lnr_graph_print(simplified, LNR_PRINT_WEIGHTS, &text);
    for (const char *each = text; each && *each; each++) {
        it->digest = it->digest * 31 + (uint8_t)*each;
    }
    lnr_string_free(text);
    lnr_graph_free(simplified);
    lnr_graph_free(graph);
    return status;
}

// Consumes the status.
static const char *judge(lnr_status *status, trial *it, uint64_t digest) {
    lnr_code code = lnr_status_code(status);
    if (status && code != LNR_OUT_OF_MEMORY) {
        printf("%s\n", lnr_status_message(status));
    }
    lnr_status_free(status);
    if (code != LNR_OUT_OF_MEMORY) {
        return code ? "another error" : it->digest != digest ? "another result" : NULL;
    }
    it->digest = 0;
    status = it->session ? fuzz_run(it->session, 1, &it->digest) : NULL;
    lnr_status_free(status);
    return status || (it->session && it->digest != digest) ? "a spoilt session" : NULL;
}

// Returns the number of allocations that it failed, or -1 after a fault.
static long starve(trial fresh, lnr_status *(*work)(trial *it)) {
    trial usual = fresh;
    lnr_status *refusal = work(&usual);
    lnr_status_free(refusal);
    lnr_session_free(usual.session);
    size_t held = lnr_memory_held();
    long number = 0;
    for (has_failed = !refusal; has_failed; number++) {
        trial it = fresh;
        countdown = number;
        has_failed = false;
        lnr_status *status = work(&it);
        countdown = -1;
        const char *fault = judge(status, &it, usual.digest);
        lnr_session_free(it.session);
        lnr_recycled_flush();
        if (fault || lnr_memory_held() != held) {
            printf("%s: failing allocation %ld gave %s\n", it.path, number,
                   fault ? fault : "a leak");
            return -1;
        }
    }
    return number;
}

int main(int count, char **words) {
    lnr_options *options;
    if (lnr_options_create(&options) || lnr_options_set(options, "threads", "1")) {
        return 2;
    }
    long total = 0, faults = 0;
    for (int i = 1; i < count; i++) {
        fprintf(stderr, "%s\n", words[i]);
        for (int way = 0; way < 4; way++) {
            keeps_failing = way & 1;
            long failed =
                starve((trial){words[i], options}, way & 2 ? simplify_and_print : load_and_run);
            total += lnr_max(failed, 0);
            faults += failed < 0;
        }
    }
    lnr_options_free(options);
    printf("%ld\n", total);
    return faults > 0;
}
