// What a subcommand is, and the command line that it is handed.

#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "lanner/graph.h"

// Groups of options. Every command takes --json, --max-memory and --help.
enum {
    TAKES_TUNING = 1 << 0,      // --threads, --tune, --cache and the like
    TAKES_INPUTS = 1 << 1,      // NAME=FILE, --dim, --seed
    TAKES_LISTS = 1 << 2,       // Several values in one --dim
    TAKES_RUNS = 1 << 3,        // --runs
    TAKES_OUTPUT = 1 << 4,      // --output, --format
    TAKES_FIXED_SIZES = 1 << 5, // --dim, for a graph that is not run
    TAKES_VIEWS = 1 << 6,       // --weights, --optimized, --dot
    TAKES_DESTINATION = 1 << 7, // A second path, to write a model to
    TAKES_NAMES = 1 << 8,       // Any number of words in place of a model
    TAKES_PLUGINS = 1 << 9,     // --plugin
    TAKES_DEVICE = 1 << 10,     // --device, --device-option
    TAKES_LEVEL = 1 << 11,      // --optimize
    TAKES_CHECKS = 1 << 12,     // --seed, --once, --output and --verbose, for selftest
    TAKES_SAMPLES = 1 << 13,    // Words after OUT, --to and the like, for quantize
    TAKES_COMPARISON = 1 << 14, // --threads and --tolerance, for compare
    TAKES_PAGE = 1 << 15,       // --html
    TAKES_SESSION = TAKES_PLUGINS | TAKES_DEVICE | TAKES_LEVEL | TAKES_TUNING,
};

// One --dim NAME=N,N...
typedef struct dim_option {
    char *name;
    int64_t *values;
    size_t value_count;
} dim_option;

// One of the library's options for a session.
typedef struct setting {
    char *key;
    const char *value;
} setting;

typedef struct arguments {
    const char *model;
    const char *destination;
    const char **files; // Each is NAME=FILE or FILE; only the model's input names can tell which.
    size_t file_count;
    dim_option *dims;
    size_t dim_count;
    const char **names;
    size_t name_count;
    const char *device_name; // NULL unless --device was given.
    lnr_device *device;      // That one, or else the CPU, for the commands that take one.
    setting *settings;
    size_t setting_count;
    const char *method, *block_size, *accuracy_level; // Of quantisation. Each may be NULL.
    const char *tolerance, *page;                     // Likewise.
    uint64_t seed;
    size_t runs;          // 0 leaves the number to the command.
    const char *output;   // A folder, or NULL.
    const char *format;   // "npy", "pb" or NULL.
    unsigned print_flags; // Of lnr_print_flag.
    bool verbose, once;
    bool json;
} arguments;

typedef struct command {
    const char *name;
    const char *operands; // For --help.
    const char *summary;
    const char *details; // For --help.
    unsigned takes;
    void (*execute)(const arguments *given);
    const char *module; // If not NULL, the Python module that takes the words as they are.
} command;

extern const command run_command;
extern const command compare_command;
extern const command bench_command;
extern const command profile_command;
extern const command inspect_command;
extern const command print_command;
extern const command simplify_command;
extern const command quantize_command;
extern const command serve_command;
extern const command devices_command;
extern const command selftest_command;

#endif
