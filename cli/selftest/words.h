// Takes apart the short texts that cases are written in.

#ifndef CLI_SELFTEST_WORDS_H
#define CLI_SELFTEST_WORDS_H

#include <stdbool.h>
#include <stddef.h>

// A list that owns its strings. It starts as zeros.
typedef struct words {
    char **items;
    size_t count;
} words;

// Cuts at each `separator` outside brackets and braces, trims the parts, and drops the empty ones.
// NULL has no parts.
words words_split(const char *text, char separator);

// Adds a copy of `word`, unless the list has it or it is empty.
void words_include(words *list, const char *word);

bool words_have(const words *list, const char *word);

// The items with commas between them, or NULL if there are none. The caller frees it.
char *words_join(const words *list);

void words_free(words *list);

// Finds `word` where it is not a part of a longer name, or gives NULL.
const char *find_word(const char *text, const char *word);

// Replaces each such `word` in a string that the caller owns, which may be NULL.
void replace_word(char **text, const char *word, const char *replacement);

#endif
