// Reads the words that follow a subcommand's name. One table drives both parsing and --help.

#include "arguments.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backends.h"
#include "table.h"
#include "text.h"

enum { MOST_RUNS = 10000000 };

typedef struct option {
    const char *name;
    const char *value; // What --help calls it, or NULL if the option takes none.
    unsigned group;
    void (*set)(arguments *given, const char *name, const char *value);
    const char *help;
} option;

// Reads a number that fills the first `length` bytes of `text`.
static uint64_t parse_number(const char *name, const char *text, size_t length, uint64_t least,
                             uint64_t most) {
    char *end = NULL;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || end != text + length || errno || number < least ||
        number > most) {
        fail_usage("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%.*s\"", name,
                   least, most, (int)length, text);
    }
    return number;
}

static void set_dim(arguments *given, const char *name, const char *value) {
    // The last "=", because a size's name may hold others.
    const char *separator = strrchr(value, '=');
    if (!separator || separator == value) {
        fail_usage("%s takes NAME=N, such as batch=4, not \"%s\"", name, value);
    }
    dim_option dim = {0};
    append(&dim.name, "%.*s", (int)(separator - value), value);
    while (*separator) {
        const char *number = separator + 1;
        size_t length = strcspn(number, ",");
        dim.values = grow(dim.values, dim.value_count, sizeof *dim.values);
        dim.values[dim.value_count++] = (int64_t)parse_number(name, number, length, 0, INT32_MAX);
        separator = number + length;
    }
    given->dims = grow(given->dims, given->dim_count, sizeof *given->dims);
    given->dims[given->dim_count++] = dim;
}

static void set_seed(arguments *given, const char *name, const char *value) {
    given->seed = parse_number(name, value, strlen(value), 0, UINT64_MAX);
}

static void set_runs(arguments *given, const char *name, const char *value) {
    given->runs = parse_number(name, value, strlen(value), 1, MOST_RUNS);
}

static void set_output(arguments *given, const char *name, const char *value) {
    if (!*value) {
        fail_usage("%s takes the path of a folder, not \"\"", name);
    }
    given->output = value;
}

static void set_format(arguments *given, const char *name, const char *value) {
    if (strcmp(value, "npy") != 0 && strcmp(value, "pb") != 0) {
        fail_usage("%s takes \"npy\" or \"pb\", not \"%s\"", name, value);
    }
    given->format = value;
}

// Consumes the key. The library judges the value.
static void add_setting(arguments *given, char *key, const char *value) {
    lnr_options *trial = NULL;
    check(lnr_options_create(&trial));
    lnr_status *status = lnr_options_set(trial, key, value);
    if (status) {
        fail_usage("%s", lnr_status_message(status));
    }
    lnr_options_free(trial);
    given->settings = grow(given->settings, given->setting_count, sizeof *given->settings);
    given->settings[given->setting_count++] = (setting){key, value};
}

// The library has an option of the same name. One without a value is switched on.
static void set_session_option(arguments *given, const char *name, const char *value) {
    add_setting(given, duplicate(name + strlen("--")), value ? value : "on");
}

static void set_no_fallback(arguments *given, const char *name, const char *value) {
    (void)name;
    (void)value;
    add_setting(given, duplicate("fallback"), "forbid");
}

static void set_no_winograd(arguments *given, const char *name, const char *value) {
    (void)name;
    (void)value;
    add_setting(given, duplicate("winograd"), "off");
}

static void set_shared_weights(arguments *given, const char *name, const char *value) {
    (void)name;
    (void)value;
    add_setting(given, duplicate("weights"), "shared");
}

static void set_max_memory(arguments *given, const char *name, const char *value) {
    (void)given;
    lnr_set_memory_limit((size_t)parse_number(name, value, strlen(value), 1, SIZE_MAX >> 20) << 20);
}

static void set_device_option(arguments *given, const char *name, const char *value) {
    size_t length = strcspn(value, "=");
    if (!length || !value[length]) {
        fail_usage("%s takes KEY=VALUE, not \"%s\"", name, value);
    }
    char *key = NULL;
    append(&key, "device.%.*s", (int)length, value);
    add_setting(given, key, &value[length + 1]);
}

// It is looked for later, since its --plugin may follow.
static void set_device(arguments *given, const char *name, const char *value) {
    (void)name;
    given->device_name = value;
}

static void set_plugin(arguments *given, const char *name, const char *value) {
    (void)given;
    (void)name;
    check(lnr_plugin_load(value));
}

static void set_verbose(arguments *given, const char *name, const char *value) {
    (void)name;
    (void)value;
    given->verbose = true;
}

static void set_once(arguments *given, const char *name, const char *value) {
    (void)name;
    (void)value;
    given->once = true;
}

static void set_json(arguments *given, const char *name, const char *value) {
    (void)name;
    (void)value;
    given->json = true;
}

static void set_view(arguments *given, const char *name, const char *value) {
    (void)value;
    given->print_flags |= strcmp(name, "--weights") == 0 ? LNR_PRINT_WEIGHTS
                          : strcmp(name, "--dot") == 0   ? LNR_PRINT_DOT
                                                         : LNR_PRINT_OPTIMIZED;
}

static void set_tolerance(arguments *given, const char *name, const char *value) {
    char *end = NULL;
    if (!(strtod(value, &end) >= 0) || !*value || *end || value[strspn(value, "0123456789.e-")]) {
        fail_usage("%s takes a number such as 1e-3, not \"%s\"", name, value);
    }
    given->tolerance = value;
}

static void set_page(arguments *given, const char *name, const char *value) {
    (void)name;
    given->page = value;
}

// The library judges these.
static void set_quantization(arguments *given, const char *name, const char *value) {
    *(strcmp(name, "--to") == 0           ? &given->method
      : strcmp(name, "--block-size") == 0 ? &given->block_size
                                          : &given->accuracy_level) = value;
}

static const option options[] = {
    {"--to", "METHOD", TAKES_SAMPLES, set_quantization,
     "float16, int8 or int4 weights, or dynamic (default) or static int8"},
    {"--block-size", "N", TAKES_SAMPLES, set_quantization,
     "Give each N weights a scale: 16 to 256 (default: 32)"},
    {"--accuracy-level", "N", TAKES_SAMPLES, set_quantization,
     "4 (default) rounds what multiplies such blocks to int8, and 0 does not"},
    {"--dim", "NAME=N", TAKES_SAMPLES, set_dim,
     "Set a free size of the seeded inputs (default: 1)"},
    {"--weights", NULL, TAKES_VIEWS, set_view,
     "Write out every constant, so that the text is a model"},
    {"--optimized", NULL, TAKES_VIEWS, set_view,
     "Show what will run, with the engine's own operators"},
    {"--dot", NULL, TAKES_VIEWS, set_view, "Draw the graph for Graphviz"},
    {"--dim", "NAME=N", TAKES_FIXED_SIZES, set_dim,
     "Fix a free size; NAME may be the start of its name"},
    {"--dim", "NAME=N", TAKES_INPUTS, set_dim,
     "Set a free size (default: 1); NAME may be the start of its name"},
    {"--seed", "N", TAKES_INPUTS, set_seed, "Seed the inputs that have no file (default: 0)"},
    {"--runs", "N", TAKES_RUNS, set_runs, "Time N runs (default: as many as fit in a second)"},
    {"--html", "FILE", TAKES_PAGE, set_page,
     "Also write a page with the graph, the times and the memory plan"},
    {"--threads", "N", TAKES_COMPARISON, set_session_option,
     "Give each engine N threads (default: 0, every available CPU)"},
    {"--tolerance", "X", TAKES_COMPARISON, set_tolerance,
     "Allow X of an output's largest value (default: 1e-3)"},
    {"--output", "DIR", TAKES_OUTPUT, set_output, "Write each output to a file in DIR"},
    {"--format", "FORMAT", TAKES_OUTPUT, set_format, "Write npy (default) or pb files"},
    {"--seed", "N", TAKES_CHECKS, set_seed, "Seed the cases' data (default: 0)"},
    {"--once", NULL, TAKES_CHECKS, set_once, "Run once instead of three times, for a simulator"},
    {"--output", "DIR", TAKES_CHECKS, set_output,
     "Write each failure's model and tensors to a folder in DIR"},
    {"--verbose", NULL, TAKES_CHECKS, set_verbose,
     "Name each case on standard error before it runs"},
    {"--threads", "N", TAKES_TUNING, set_session_option,
     "Use at most N threads (default: 0, every available CPU)"},
    {"--optimize", "LEVEL", TAKES_LEVEL, set_session_option, "all (default), basic or none"},
    {"--device", "DEVICE", TAKES_DEVICE, set_device,
     "cpu (default), or another that `lanner devices` lists"},
    {"--device-option", "KEY=VALUE", TAKES_DEVICE, set_device_option,
     "Give the device's back end a setting"},
    {"--no-winograd", NULL, TAKES_TUNING, set_no_winograd,
     "Take every convolution on the CPU directly"},
    {"--no-fallback", NULL, TAKES_TUNING, set_no_fallback,
     "Fail if the device leaves a node to the CPU"},
    {"--share-weights", NULL, TAKES_TUNING, set_shared_weights,
     "Leave weights in the mapped file, which must not change meanwhile"},
    {"--tune", NULL, TAKES_TUNING, set_session_option,
     "Time the device's algorithms for each new shape"},
    {"--cache", "FILE", TAKES_TUNING, set_session_option,
     "Keep the fastest algorithms and the compiled kernels in FILE"},
    {"--plugin", "PATH", TAKES_PLUGINS, set_plugin, "Add the back end in a shared library"},
    {"--max-memory", "MIB", 0, set_max_memory,
     "Fail instead of letting the engine hold more than this"},
    {"--json", NULL, 0, set_json, "Print one JSON object instead of tables"},
};

enum { OPTION_COUNT = sizeof options / sizeof *options };

static bool takes(const command *chosen, unsigned group) {
    return (chosen->takes & group) == group;
}

static const option *find_option(const command *chosen, const char *word, size_t length) {
    for (const option *each = options; each < options + OPTION_COUNT; each++) {
        if (takes(chosen, each->group) && strlen(each->name) == length &&
            strncmp(each->name, word, length) == 0) {
            return each;
        }
    }
    fail_usage("%s has no option %.*s: see `lanner %s --help`", chosen->name, (int)length, word,
               chosen->name);
}

// Reads "--name", "--name=value" or "--name value", and returns how many words that took.
static int parse_option(arguments *given, const command *chosen, char *const *words) {
    size_t length = strcspn(words[0], "=");
    const option *found = find_option(chosen, words[0], length);
    const char *attached = words[0][length] ? &words[0][length + 1] : NULL;
    if (attached && !found->value) {
        fail_usage("%s takes no value", found->name);
    }
    bool takes_next = found->value && !attached;
    if (takes_next && !words[1]) {
        fail_usage("%s needs a value: %s %s", found->name, found->name, found->value);
    }
    found->set(given, found->name, takes_next ? words[1] : attached);
    return takes_next ? 2 : 1;
}

static void parse_operand(arguments *given, const command *chosen, const char *word) {
    if (takes(chosen, TAKES_NAMES)) {
        given->names = grow(given->names, given->name_count, sizeof *given->names);
        given->names[given->name_count++] = word;
    } else if (!given->model) {
        given->model = word;
    } else if (takes(chosen, TAKES_DESTINATION) && !given->destination) {
        given->destination = word;
    } else if (takes(chosen, TAKES_INPUTS) || takes(chosen, TAKES_SAMPLES)) {
        given->files = grow(given->files, given->file_count, sizeof *given->files);
        given->files[given->file_count++] = word;
    } else if (given->destination) {
        fail_usage("%s takes IN and OUT, but \"%s\" follows them", chosen->name, word);
    } else {
        fail_usage("%s takes one model, but \"%s\" follows it", chosen->name, word);
    }
}

static void check_complete(const arguments *given, const command *chosen) {
    if (!given->model && !takes(chosen, TAKES_NAMES)) {
        fail_usage("%s needs a model: see `lanner %s --help`", chosen->name, chosen->name);
    }
    if (takes(chosen, TAKES_DESTINATION) && !given->destination) {
        fail_usage("%s needs a file to write: see `lanner %s --help`", chosen->name, chosen->name);
    }
    if (given->print_flags & LNR_PRINT_WEIGHTS && given->print_flags & LNR_PRINT_DOT) {
        fail_usage("--dot draws no weights, so it does not go with --weights");
    }
    if (given->format && !given->output) {
        fail_usage("--format needs --output DIR");
    }
    for (size_t i = 0; i < given->dim_count; i++) {
        if (given->dims[i].value_count > 1 && !takes(chosen, TAKES_LISTS)) {
            fail_usage("--dim %s has several values, but %s takes one; bench takes lists",
                       given->dims[i].name, chosen->name);
        }
    }
}

static void find_device(arguments *given) {
    const char *name = given->device_name ? given->device_name : "cpu";
    require_backend(name, strcspn(name, ":"));
    check(lnr_device_find(name, &given->device));
    add_setting(given, duplicate("device"), name);
}

arguments arguments_parse(const command *chosen, char *const *words) {
    arguments given = {0};
    bool options_ended = false;
    while (*words) {
        if (options_ended || **words != '-') {
            parse_operand(&given, chosen, *words++);
        } else if (strcmp(*words, "--") == 0) {
            options_ended = true;
            words++;
        } else {
            words += parse_option(&given, chosen, words);
        }
    }
    check_complete(&given, chosen);
    if (takes(chosen, TAKES_DEVICE) || takes(chosen, TAKES_COMPARISON)) {
        find_device(&given);
    }
    return given;
}

void arguments_free(arguments *given) {
    for (size_t i = 0; i < given->dim_count; i++) {
        free(given->dims[i].name);
        free(given->dims[i].values);
    }
    free(given->dims);
    free(given->files);
    free(given->names);
    for (size_t i = 0; i < given->setting_count; i++) {
        free(given->settings[i].key);
    }
    free(given->settings);
}

bool arguments_ask_for_help(char *const *words) {
    for (; *words && strcmp(*words, "--") != 0; words++) {
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0) {
            return true;
        }
    }
    return false;
}

void arguments_print_help(const command *chosen) {
    printf("Usage: lanner %s %s [OPTION...]\n\n%s.\n%s\n\n", chosen->name, chosen->operands,
           chosen->summary, chosen->details);
    if (takes(chosen, TAKES_INPUTS)) {
        puts("NAME=FILE feeds an input from a .npy or .pb file; FILE alone feeds the only input.\n"
             "An input with no file gets seeded values.\n");
    }
    puts("Options:");
    table rows = table_start("<<", NULL);
    for (const option *each = options; each < options + OPTION_COUNT; each++) {
        if (takes(chosen, each->group)) {
            table_cell(&rows, "  %s %s", each->name, each->value ? each->value : "");
            table_cell(&rows, "%s", each->help);
        }
    }
    table_cell(&rows, "  -h, --help");
    table_cell(&rows, "Print this help");
    table_finish(&rows);
}
