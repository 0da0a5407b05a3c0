// Builds strings, and prints those that come from files without trusting them.

#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stdio.h>

#include "fail.h"

// A copy for the caller to free, or NULL for NULL.
char *duplicate(const char *text);

// Adds to a string that starts as NULL. The caller frees it.
PRINTF_LIKE(2) void append(char **text, const char *format, ...);

// Adds one item to a list with commas between its items.
PRINTF_LIKE(2) void append_item(char **list, const char *format, ...);

// Adds a size such as "46.7 MB".
void append_bytes(char **text, uint64_t bytes);

// The bytes in the character at `text`, or 0 if they are not valid UTF-8.
size_t utf8_length(const char *text);

// Prints `text`, with "?" for each byte that is invalid or could steer a terminal.
void print_safely(FILE *stream, const char *text);

#endif
