// Runs the parts of the command that are in the Python package.

#ifndef CLI_PYTHON_H
#define CLI_PYTHON_H

// Becomes `python -m module words...`, where `words` ends in NULL. The interpreter is
// LANNER_PYTHON, or else the one that pip installed the command beside, or else python3 on the
// PATH.
_Noreturn void become_python(const char *module, char *const *words);

#endif
