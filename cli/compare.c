// `lanner compare`: makes a model's inputs, and has the Python package run both engines on them.

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "python.h"
#include "session.h"
#include "text.h"

enum { FIRST_INPUT = 4 }; // Among the words that lanner._compare takes.

static char *make_temporary_folder(void) {
    const char *parent = getenv("TMPDIR");
    char *folder = NULL;
    append(&folder, "%s/lanner-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder)) {
        fail("cannot make the folder %s: %s", folder, strerror(errno));
    }
    return folder;
}

// Ctrl-C ends the child, and this process then cleans up.
static int run_python(char *const *words) {
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        become_python("lanner._compare", words);
    }
    signal(SIGINT, SIG_IGN);
    int ending = 0;
    return child > 0 && waitpid(child, &ending, 0) == child && WIFEXITED(ending)
               ? WEXITSTATUS(ending)
               : 1;
}

static void compare(const arguments *given) {
    lnr_session *session = session_load(given);
    feed fed = feed_create(session, given, 0);
    if (!given->json) {
        session_print(session, given);
        sizes_print_defaults(&fed.chosen);
        putchar('\n');
    }
    const size_t count = FIRST_INPUT + 2 * fed.count;
    char **words = allocate(count + 1, sizeof *words), *folder = make_temporary_folder();
    words[0] = duplicate(given->model);
    words[1] = duplicate(lnr_session_property(session, "threads"));
    words[2] = duplicate(given->tolerance ? given->tolerance : "1e-3");
    words[3] = duplicate(given->json ? "json" : "text");
    lnr_status *status = NULL;
    for (size_t i = 0, at = FIRST_INPUT; i < fed.count; i++, at += 2) {
        words[at] = duplicate(fed.inputs[i].name);
        append(&words[at + 1], "%s/%zu.npy", folder, i);
        status = status ? status : lnr_tensor_save(fed.inputs[i].tensor, words[at + 1]);
    }
    feed_free(&fed);
    lnr_session_free(session);

    const int exit_status = status ? 1 : run_python(words);

    for (size_t i = 0; i < count; i++) {
        if (i >= FIRST_INPUT && i % 2) {
            unlink(words[i]);
        }
        free(words[i]);
    }
    rmdir(folder);
    free(folder);
    free(words);
    check(status);
    if (exit_status) {
        exit(exit_status);
    }
}

const command compare_command = {
    .name = "compare",
    .operands = "MODEL [NAME=FILE...]",
    .summary = "Compare a model's answers, speed and memory with ONNX Runtime's",
    .details = "Both run on the CPU, from Python. If they disagree, it names the node at which\n"
               "they part, and the exit status is 3.",
    .takes = TAKES_INPUTS | TAKES_COMPARISON,
    .execute = compare,
};
