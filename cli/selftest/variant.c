// Multiplies each case out over its placeholders, types and levels of optimisation.

#include "variant.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "../text.h"

#define LIST_FAMILY(name) {#name, name##_cases},

static const struct family {
    const char *name;
    const test_case *cases;
} families[] = {SELFTEST_FAMILIES(LIST_FAMILY){0}};

// Takes the last digit off `*number`, whose base is the count of the alternatives in "A | B | C".
static char *choose(const char *alternatives, size_t *number) {
    words all = words_split(alternatives, '|');
    if (!all.count) {
        fail("a case has a placeholder that stands for nothing");
    }
    char *chosen = duplicate(all.items[*number % all.count]);
    *number /= all.count;
    words_free(&all);
    return chosen;
}

static void substitute(variant *made, const char *word, const char *text) {
    replace_word(&made->model, word, text);
    replace_word(&made->inputs, word, text);
    replace_word(&made->sizes, word, text);
}

static void fill_placeholders(variant *made, size_t *number) {
    words placeholders = words_split(made->source->each, ';');
    for (size_t i = 0; i < placeholders.count; i++) {
        char *colon = strchr(placeholders.items[i], ':');
        if (!colon) {
            fail("case %s: expected WORD: A | B, but found \"%s\"", made->name,
                 placeholders.items[i]);
        }
        *colon = '\0';
        char *text = choose(colon + 1, number);
        substitute(made, placeholders.items[i], text);
        free(text);
    }
    words_free(&placeholders);
}

// Returns whether the case has that many variants. Either way `made` must be freed.
static bool make_variant(const struct family *family, size_t index, size_t number, variant *made) {
    const test_case *source = &family->cases[index];
    *made = (variant){source, .model = duplicate(source->model), duplicate(source->inputs),
                      duplicate(source->sizes)};
    append(&made->name, "%s.%zu.%zu", family->name, index + 1, number + 1);
    made->optimize = choose(source->optimize ? source->optimize : "all", &number);
    bool is_typed = find_word(source->model, "T") || (source->each && find_word(source->each, "T"));
    if (is_typed) {
        made->type = choose(source->types ? source->types : FLOATS, &number);
    }
    fill_placeholders(made, &number);
    if (is_typed) {
        substitute(made, "T", made->type);
    }
    return number == 0;
}

static void free_variant(variant *made) {
    free(made->name);
    free(made->model);
    free(made->inputs);
    free(made->sizes);
    free(made->type);
    free(made->optimize);
}

size_t variants_create(variant **all) {
    size_t count = 0;
    *all = NULL;
    for (const struct family *family = families; family->name; family++) {
        for (size_t index = 0; family->cases[index].model; index++) {
            variant made;
            for (size_t number = 0; make_variant(family, index, number, &made); number++) {
                *all = grow(*all, count, sizeof **all);
                (*all)[count++] = made;
            }
            free_variant(&made);
        }
    }
    return count;
}

void variants_free(variant *all, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free_variant(&all[i]);
    }
    free(all);
}

bool variant_answers_to(const variant *tested, const char *name) {
    size_t length = strlen(name);
    if (strncmp(tested->name, name, length) == 0 && strchr(".", tested->name[length])) {
        return true;
    }
    // The engine's own operators are named after those that they are made from.
    const char *dot = strrchr(name, '.');
    const char *plain = dot ? dot + 1 : name;
    return isupper((unsigned char)*plain) && find_word(tested->model, plain);
}
