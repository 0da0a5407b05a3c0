// Parses an equation term by term, so that any number of operands needs no memory.

#include "ops/equation.h"

#include "ops/infer.h"

enum { ALPHABET = LNR_LETTERS / 2 };

lnr_labels lnr_subscripts_labels(const lnr_subscripts *subscripts) {
    lnr_labels labels = 0;
    for (int axis = 0; axis < subscripts->rank; axis++) {
        labels |= LNR_LABEL(subscripts->labels[axis]);
    }
    return labels;
}

int lnr_subscripts_find(const lnr_subscripts *subscripts, int label) {
    for (int axis = 0; axis < subscripts->rank; axis++) {
        if (subscripts->labels[axis] == label) {
            return axis;
        }
    }
    return -1;
}

lnr_phrase lnr_label_phrase(int label) {
    lnr_phrase phrase = {0};
    if (label < LNR_LETTERS) {
        lnr_phrase_append(&phrase, "'%c'", (label < ALPHABET ? 'A' : 'a') + label % ALPHABET);
    } else {
        lnr_phrase_append(&phrase, "an axis of the ellipsis");
    }
    return phrase;
}

lnr_equation lnr_equation_of(const lnr_node *node) {
    const char *text = lnr_node_string(node, "equation");
    return (lnr_equation){text, text};
}

static char peek(lnr_equation *equation) {
    equation->rest += strspn(equation->rest, " \t");
    return *equation->rest;
}

// Passes over `token` if that comes next. Spaces mean nothing anywhere.
static bool take(lnr_equation *equation, const char *token) {
    lnr_equation ahead = *equation;
    for (; *token && peek(&ahead) == *token; token++) {
        ahead.rest++;
    }
    if (!*token) {
        *equation = ahead;
    }
    return !*token;
}

static int label_of(char letter) {
    if (letter >= 'A' && letter <= 'Z') {
        return letter - 'A';
    }
    return letter >= 'a' && letter <= 'z' ? ALPHABET + letter - 'a' : -1;
}

static lnr_status *append(const lnr_equation *equation, lnr_subscripts *subscripts, int label) {
    if (subscripts->rank == LNR_MAX_RANK) {
        return lnr_fail(LNR_UNSUPPORTED, "the equation \"%s\" needs a rank above %d, the most",
                        equation->text, LNR_MAX_RANK);
    }
    subscripts->labels[subscripts->rank++] = (uint8_t)label;
    return NULL;
}

// Reads the letters of a term. `ellipsis` is the number of them in front of one, or -1.
static lnr_status *read_term(lnr_equation *equation, lnr_subscripts *letters, int *ellipsis) {
    *letters = (lnr_subscripts){0};
    *ellipsis = -1;
    for (;;) {
        int label = label_of(peek(equation));
        if (label >= 0) {
            LNR_TRY(append(equation, letters, label));
            equation->rest++;
        } else if (*ellipsis < 0 && take(equation, "...")) {
            *ellipsis = letters->rank;
        } else {
            return NULL;
        }
    }
}

static lnr_status *fill_ellipsis(const lnr_equation *equation, const lnr_subscripts *letters,
                                 int ellipsis, int axes, lnr_subscripts *subscripts) {
    *subscripts = (lnr_subscripts){0};
    for (int i = 0; i <= letters->rank; i++) {
        for (int back = axes - 1; i == ellipsis && back >= 0; back--) {
            LNR_TRY(append(equation, subscripts, LNR_LETTERS + back));
        }
        LNR_TRY(i < letters->rank ? append(equation, subscripts, letters->labels[i]) : NULL);
    }
    return NULL;
}

static lnr_status *refuse_rest(const lnr_equation *equation, const char *expected) {
    if (!*equation->rest) {
        return lnr_refuse("the equation \"%s\" ends where it needs %s", equation->text, expected);
    }
    return lnr_refuse("the equation \"%s\" has \"%s\" where it needs %s", equation->text,
                      equation->rest, expected);
}

lnr_status *lnr_equation_read_input(lnr_equation *equation, int rank, lnr_subscripts *subscripts) {
    int index = equation->inputs++, ellipsis;
    if (index > 0 && !take(equation, ",")) {
        peek(equation);
        return refuse_rest(equation, "a comma and the next input's term");
    }
    lnr_subscripts letters;
    LNR_TRY(read_term(equation, &letters, &ellipsis));
    if (peek(equation) && !strchr(",-", peek(equation))) {
        return refuse_rest(equation, "a letter, a comma or an arrow");
    }
    if (rank == LNR_UNKNOWN_RANK) {
        equation->open |= ellipsis >= 0;
        rank = letters.rank;
    }
    if (rank < letters.rank || (rank > letters.rank && ellipsis < 0)) {
        return lnr_refuse("input %d has rank %d, but its term in \"%s\" names %d axes", index, rank,
                          equation->text, letters.rank);
    }
    LNR_TRY(fill_ellipsis(equation, &letters, ellipsis, rank - letters.rank, subscripts));
    for (int axis = 0; axis < rank; axis++) {
        equation->repeated |= equation->seen & LNR_LABEL(subscripts->labels[axis]);
        equation->seen |= LNR_LABEL(subscripts->labels[axis]);
    }
    return NULL;
}

static lnr_status *check_output(const lnr_equation *equation, const lnr_subscripts *letters) {
    for (int axis = 0; axis < letters->rank; axis++) {
        int label = letters->labels[axis];
        bool is_new = !(equation->seen & LNR_LABEL(label));
        if (is_new || lnr_subscripts_find(letters, label) != axis) {
            return lnr_refuse("the output of \"%s\" has %s%s", equation->text,
                              lnr_label_phrase(label).text,
                              is_new ? ", which no input has" : " twice");
        }
    }
    return NULL;
}

// Without an arrow, the output is the ellipsis and then the letters that occur once, in order.
lnr_status *lnr_equation_read_output(lnr_equation *equation, lnr_subscripts *subscripts) {
    lnr_subscripts letters = {0};
    int ellipsis = 0;
    if (take(equation, "->")) {
        LNR_TRY(read_term(equation, &letters, &ellipsis));
        LNR_TRY(check_output(equation, &letters));
    } else {
        for (int label = 0; label < LNR_LETTERS; label++) {
            bool once = equation->seen & ~equation->repeated & LNR_LABEL(label);
            LNR_TRY(once ? append(equation, &letters, label) : NULL);
        }
    }
    if (peek(equation)) {
        return refuse_rest(equation, "to end, since the node has no more inputs");
    }
    int axes = __builtin_popcountll(equation->seen >> LNR_LETTERS);
    return fill_ellipsis(equation, &letters, ellipsis, axes, subscripts);
}
