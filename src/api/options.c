// Parses the settings for loading a model.

#include <stdlib.h>

#include "api/session.h"
#include "base/memory.h"
#include "base/pool.h"

const lnr_options lnr_default_options = {
    .device = &lnr_cpu_device, .uses_winograd = true, .optimization = LNR_OPTIMIZE_ALL};

lnr_status *lnr_options_create(lnr_options **options) {
    LNR_REQUIRE(options);
    lnr_options *created = lnr_allocate(sizeof *created);
    if (!created) {
        return lnr_out_of_memory();
    }
    *created = lnr_default_options;
    *options = created;
    return NULL;
}

lnr_status *lnr_choose(const char *what, const char *word, const char *const *choices, int *index) {
    lnr_phrase listed = {0};
    for (*index = 0; choices[*index]; ++*index) {
        if (strcmp(word, choices[*index]) == 0) {
            return NULL;
        }
        lnr_phrase_append(&listed, "%s%s", *index ? ", " : "", choices[*index]);
    }
    return lnr_fail(LNR_INVALID_ARGUMENT, "%s is \"%s\", but must be one of: %s", what, word,
                    listed.text);
}

static lnr_status *check_count(const char *key, const char *value) {
    return !value[0] || value[strspn(value, "0123456789")]
               ? lnr_fail(LNR_INVALID_ARGUMENT, "%s is \"%s\", but must be a number from 0", key,
                          value)
               : NULL;
}

static lnr_status *keep(lnr_options *options, const char *key, const char *value) {
    return lnr_setting_add(&options->settings, &options->arena, key, value) ? NULL
                                                                            : lnr_out_of_memory();
}

lnr_status *lnr_options_set(lnr_options *options, const char *key, const char *value) {
    enum { THREADS, DEVICE, FALLBACK, OPTIMIZE, WINOGRAD, WEIGHTS, TUNE };
    static const char *const keys[] = {"threads",   "device",    "fallback",   "optimize",
                                       "winograd",  "weights",   "tune",       "cache",
                                       "algorithm", "size.NAME", "device.KEY", NULL};
    static const char *const switches[] = {"off", "on", NULL};
    LNR_REQUIRE(options);
    LNR_REQUIRE(key);
    LNR_REQUIRE(value);
    if (strncmp(key, "device.", strlen("device.")) == 0) {
        return keep(options, key, value);
    }
    if (strncmp(key, "size.", strlen("size.")) == 0) {
        LNR_TRY(check_count(key, value));
        return lnr_setting_add(&options->sizes, &options->arena, key + strlen("size."), value)
                   ? NULL
                   : lnr_out_of_memory();
    }
    int setting, choice;
    LNR_TRY(lnr_choose("the option", key, keys, &setting));
    switch (setting) {
    case THREADS:
        LNR_TRY(check_count(key, value));
        options->threads = (int)lnr_min(strtoll(value, NULL, 10), LNR_MAX_THREADS);
        return NULL;
    case DEVICE:
        return lnr_device_find(value, &options->device);
    case FALLBACK:
        LNR_TRY(lnr_choose(key, value, (const char *[]){"allow", "forbid", NULL}, &choice));
        options->forbids_fallback = choice;
        return NULL;
    case OPTIMIZE:
        LNR_TRY(lnr_choose(key, value, (const char *[]){"none", "basic", "all", NULL}, &choice));
        options->optimization = (lnr_optimization)choice;
        return NULL;
    case WINOGRAD:
        LNR_TRY(lnr_choose(key, value, switches, &choice));
        options->uses_winograd = choice;
        return NULL;
    case WEIGHTS:
        LNR_TRY(lnr_choose(key, value, (const char *[]){"private", "shared", NULL}, &choice));
        options->shares_weights = choice;
        return NULL;
    case TUNE:
        LNR_TRY(lnr_choose(key, value, switches, &choice));
        return keep(options, key, value);
    default:
        return keep(options, key, value);
    }
}

void lnr_options_free(lnr_options *options) {
    if (options) {
        lnr_user_ops_release(options->operators);
        lnr_arena_release(&options->arena);
        lnr_free(options);
    }
}
