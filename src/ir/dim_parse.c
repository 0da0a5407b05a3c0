// Reads the name of a size, which may be an expression in other names.
//
//     sum     = product {("+" | "-") product}
//     product = factor {("*" | "//") factor}
//     factor  = "-" factor | "(" sum ")" | number | name | function "(" sum {"," sum} ")"
//             | "dim('" any name "')"

#include <string.h>

#include "base/ascii.h"
#include "base/memory.h"
#include "ir/dim_expr.h"

// Deeper than the cap on cost lets any expression be.
enum { MAX_NESTING = 128 };

typedef struct parser {
    lnr_dim_pool *pool;
    const char *next;
    int nesting;
    bool has_name, failed;
} parser;

// Any character beyond ASCII passes for a letter.
static bool is_letter(char character) {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           character == '_' || (unsigned char)character >= 0x80;
}

size_t lnr_identifier_length(const char *text) {
    size_t length = 0;
    while (is_letter(text[length]) || (length > 0 && lnr_is_digit(text[length]))) {
        length++;
    }
    return length;
}

static lnr_dim fail(parser *in) {
    in->failed = true;
    return lnr_dim_of(0);
}

static void skip_spaces(parser *in) {
    in->next += strspn(in->next, " ");
}

static bool accept(parser *in, const char *token) {
    skip_spaces(in);
    if (in->failed || strncmp(in->next, token, strlen(token)) != 0) {
        return false;
    }
    in->next += strlen(token);
    return true;
}

static lnr_dim closed(parser *in, lnr_dim dim) {
    return accept(in, ")") ? dim : fail(in);
}

static lnr_dim parse_sum(parser *in);

static lnr_dim parse_number(parser *in) {
    int64_t number = 0;
    for (; lnr_is_digit(*in->next); in->next++) {
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *in->next - '0', &number)) {
            return fail(in);
        }
    }
    return lnr_dim_of(number);
}

static lnr_dim parse_quoted_name(parser *in) {
    size_t length = 0;
    const char *end = in->next;
    for (; *end && *end != '\''; end++, length++) {
        end += end[0] == '\\' && end[1];
    }
    char *name = *end ? lnr_allocate(length) : NULL;
    if (!name) {
        return fail(in);
    }
    for (size_t i = 0; i < length; i++) {
        in->next += *in->next == '\\';
        name[i] = *in->next++;
    }
    in->next++;
    in->has_name = true;
    lnr_dim symbol = lnr_dim_find_symbol(in->pool, name, length);
    lnr_free(name);
    return closed(in, symbol);
}

static lnr_dim parse_call(parser *in, const char *name, size_t length) {
    static lnr_dim (*const operations[])(lnr_dim, lnr_dim) = {
        [LNR_ATOM_MIN] = lnr_dim_min,
        [LNR_ATOM_MAX] = lnr_dim_max,
        [LNR_ATOM_BROADCAST] = lnr_dim_broadcast,
    };
    for (lnr_atom_kind kind = LNR_ATOM_MIN; kind <= LNR_ATOM_BROADCAST; kind++) {
        const char *function = lnr_atom_function(kind);
        if (strlen(function) == length && memcmp(function, name, length) == 0) {
            lnr_dim result = parse_sum(in);
            while (accept(in, ",")) {
                result = operations[kind](result, parse_sum(in));
            }
            return closed(in, result);
        }
    }
    return fail(in);
}

static lnr_dim parse_name_or_call(parser *in) {
    const char *name = in->next;
    size_t length = lnr_identifier_length(name);
    // A dash between letters is more likely a hyphen than a subtraction.
    if (length == 0 || (name[length] == '-' && is_letter(name[length + 1]))) {
        return fail(in);
    }
    in->next += length;
    if (accept(in, "(")) {
        return parse_call(in, name, length);
    }
    in->has_name = true;
    return lnr_dim_find_symbol(in->pool, name, length);
}

static lnr_dim parse_factor(parser *in) {
    if (in->failed || in->nesting == MAX_NESTING) {
        return fail(in);
    }
    in->nesting++;
    lnr_dim factor;
    if (accept(in, "-")) {
        factor = lnr_dim_sub(lnr_dim_of(0), parse_factor(in));
    } else if (accept(in, "(")) {
        factor = closed(in, parse_sum(in));
    } else if (accept(in, "dim('")) {
        factor = parse_quoted_name(in);
    } else {
        factor = lnr_is_digit(*in->next) ? parse_number(in) : parse_name_or_call(in);
    }
    in->nesting--;
    return factor;
}

static lnr_dim parse_product(parser *in) {
    lnr_dim product = parse_factor(in);
    while (true) {
        if (accept(in, "*")) {
            product = lnr_dim_mul(product, parse_factor(in));
        } else if (accept(in, "//")) {
            product = lnr_dim_floor_div(product, parse_factor(in));
        } else {
            return product;
        }
    }
}

static lnr_dim parse_sum(parser *in) {
    lnr_dim sum = parse_product(in);
    while (true) {
        if (accept(in, "+")) {
            sum = lnr_dim_add(sum, parse_product(in));
        } else if (accept(in, "-")) {
            sum = lnr_dim_sub(sum, parse_product(in));
        } else {
            return sum;
        }
    }
}

lnr_dim lnr_dim_named(lnr_dim_pool *pool, const char *text) {
    parser in = {pool, text};
    lnr_dim dim = parse_sum(&in);
    bool is_expression = !in.failed && !*in.next && in.has_name && lnr_dim_is_evaluable(dim);
    return is_expression ? dim : lnr_dim_find_symbol(pool, text, strlen(text));
}
