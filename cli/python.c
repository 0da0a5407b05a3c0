// Finds a Python interpreter, and hands the process over to it.

#include "python.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "text.h"

static char *find_python(void) {
    const char *named = getenv("LANNER_PYTHON");
    if (named && *named) {
        return duplicate(named);
    }
    char *self = realpath("/proc/self/exe", NULL), *beside = NULL;
    if (self) {
        append(&beside, "%.*s/python3", (int)(strrchr(self, '/') - self), self);
    }
    free(self);
    if (beside && access(beside, X_OK) == 0) {
        return beside;
    }
    free(beside);
    return duplicate("python3");
}

void become_python(const char *module, char *const *words) {
    size_t count = 0;
    while (words[count]) {
        count++;
    }
    // With -P, files in the current folder cannot take the place of modules.
    char *start[] = {find_python(), "-P", "-m", (char *)module};
    char **all = allocate(sizeof start / sizeof *start + count + 1, sizeof *all);
    memcpy((void *)all, (void *)start, sizeof start);
    memcpy((void *)(all + sizeof start / sizeof *start), (const void *)words,
           count * sizeof *words);
    fflush(stdout);
    execvp(*all, all);
    fail("cannot run %s: %s. This command needs Lanner's Python package, in the interpreter that "
         "LANNER_PYTHON names",
         *all, strerror(errno));
}
