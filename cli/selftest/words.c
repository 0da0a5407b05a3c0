// Takes apart the short texts that cases are written in.

#include "words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "../text.h"

static void add(words *list, const char *start, const char *end) {
    while (start < end && *start == ' ') {
        start++;
    }
    while (start < end && end[-1] == ' ') {
        end--;
    }
    if (start < end) {
        char *item = NULL;
        append(&item, "%.*s", (int)(end - start), start);
        list->items = grow(list->items, list->count, sizeof *list->items);
        list->items[list->count++] = item;
    }
}

words words_split(const char *text, char separator) {
    words parts = {0};
    while (text && *text) {
        const char *end = text;
        for (int depth = 0; *end && (depth || *end != separator); end++) {
            depth += (*end == '[' || *end == '{') - (*end == ']' || *end == '}');
        }
        add(&parts, text, end);
        text = *end ? end + 1 : end;
    }
    return parts;
}

void words_include(words *list, const char *word) {
    if (!words_have(list, word)) {
        add(list, word, word + strlen(word));
    }
}

bool words_have(const words *list, const char *word) {
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], word) == 0) {
            return true;
        }
    }
    return false;
}

char *words_join(const words *list) {
    char *text = NULL;
    for (size_t i = 0; i < list->count; i++) {
        append_item(&text, "%s", list->items[i]);
    }
    return text;
}

void words_free(words *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    free(list->items);
    *list = (words){0};
}

static bool is_in_name(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

const char *find_word(const char *text, const char *word) {
    for (const char *at = text; *word && (at = strstr(at, word)); at++) {
        if ((at == text || !is_in_name(at[-1])) && !is_in_name(at[strlen(word)])) {
            return at;
        }
    }
    return NULL;
}

void replace_word(char **text, const char *word, const char *replacement) {
    if (!*text) {
        return;
    }
    char *result = NULL;
    const char *rest = *text;
    for (const char *at; (at = find_word(rest, word)); rest = at + strlen(word)) {
        append(&result, "%.*s%s", (int)(at - rest), rest, replacement);
    }
    append(&result, "%s", rest);
    free(*text);
    *text = result;
}
