// Reads the words that follow a subcommand's name, and explains them.

#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "command.h"

// `words` ends in NULL, as `argv` does, and must outlive the result.
arguments arguments_parse(const command *chosen, char *const *words);
void arguments_free(arguments *given);

bool arguments_ask_for_help(char *const *words);
void arguments_print_help(const command *chosen);

#endif
