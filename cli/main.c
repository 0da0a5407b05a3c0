// The `lanner` command: finds the subcommand and hands it its arguments.

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "fail.h"
#include "python.h"

static const command *const commands[] = {&run_command,      &compare_command,  &bench_command,
                                          &profile_command,  &inspect_command,  &print_command,
                                          &simplify_command, &quantize_command, &serve_command,
                                          &devices_command,  &selftest_command, NULL};

static void print_help(FILE *stream) {
    fputs("Usage: lanner COMMAND [ARGUMENT...]\n\nRuns ONNX models.\n\nCommands:\n", stream);
    for (const command *const *each = commands; *each; each++) {
        fprintf(stream, "  %-10s%s\n", (*each)->name, (*each)->summary);
    }
    fputs("\n`lanner COMMAND --help` lists its options, and `lanner --version` prints the "
          "version.\n",
          stream);
}

static const command *find_command(const char *name) {
    for (const command *const *each = commands; *each; each++) {
        if (strcmp((*each)->name, name) == 0) {
            return *each;
        }
    }
    fail_usage("there is no command \"%s\": see `lanner --help`", name);
}

static void execute(const command *chosen, char *const *words) {
    if (chosen->module) {
        become_python(chosen->module, words);
    }
    if (arguments_ask_for_help(words)) {
        arguments_print_help(chosen);
        return;
    }
    arguments given = arguments_parse(chosen, words);
    chosen->execute(&given);
    arguments_free(&given);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return 2;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("lanner %s\n", lnr_version());
    } else if (argv[1][0] == '-' && arguments_ask_for_help(&argv[1])) {
        print_help(stdout);
    } else {
        execute(find_command(argv[1]), &argv[2]);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail("cannot write to standard output: %s", strerror(errno));
    }
    return 0;
}
