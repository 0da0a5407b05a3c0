// Converts between floats and decimals. The C library sees only digits and an exponent, and never
// the decimal point, which is what the locale changes.

#include "format/text_number.h"

#include "base/ascii.h"
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// No decimal halfway between two doubles has more digits than this.
enum { DECISIVE_DIGITS = 768 };

// The powers of ten that a double holds exactly.
static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

typedef struct layout {
    uint64_t sign, infinity, fraction, quiet;
} layout;

static layout layout_of(lnr_dtype dtype) {
    uint64_t sign = (uint64_t)1 << (dtype == LNR_FLOAT32 ? 31 : 63);
    uint64_t unit = (uint64_t)1 << (dtype == LNR_FLOAT32 ? 23 : 52);
    return (layout){sign, sign - unit, unit - 1, unit / 2};
}

// `digits` times ten to the `exponent`.
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

typedef union real {
    uint64_t bits;
    float single;
    double wide;
} real;

static bool is_exact_power(int exponent) {
    return abs(exponent) < (int)LNR_COUNT(powers);
}

static double scale(double value, int exponent) {
    if (!is_exact_power(exponent)) {
        return value * pow(10, exponent);
    }
    return exponent < 0 ? value / powers[-exponent] : value * powers[exponent];
}

// Reading -----------------------------------------------------------------------------------------

static uint64_t round_by_library(lnr_dtype dtype, const char *text) {
    real result = {0};
    if (dtype == LNR_FLOAT32) {
        result.single = strtof(text, NULL);
    } else {
        result.wide = strtod(text, NULL);
    }
    return result.bits;
}

// Exact operands give a correctly rounded double. Rounding that again, to a float, errs only if it
// lies exactly halfway between two.
static uint64_t round_decimal(lnr_dtype dtype, decimal number) {
    if (number.digits >> 53 == 0 && is_exact_power(number.exponent)) {
        real exact = {.wide = scale((double)number.digits, number.exponent)}, narrow = {0};
        if (dtype == LNR_FLOAT64) {
            return exact.bits;
        }
        if ((exact.bits & 0x1fffffff) != 0x10000000) {
            narrow.single = (float)exact.wide;
            return narrow.bits;
        }
    }
    char text[2 * LNR_NUMBER_ROOM];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.exponent);
    return round_by_library(dtype, text);
}

// Reads all of an optional "e-12".
static bool parse_exponent(const uint8_t *next, const uint8_t *end, int64_t *exponent) {
    *exponent = 0;
    if (next == end) {
        return true;
    }
    if ((*next++ | ' ') != 'e' || next == end) {
        return false;
    }
    bool negative = *next == '-';
    next += negative || *next == '+';
    const uint8_t *first = next;
    for (; next < end && lnr_is_digit(*next); next++) {
        *exponent = lnr_min(*exponent * 10 + (*next - '0'), (int64_t)1 << 50);
    }
    *exponent = negative ? -*exponent : *exponent;
    return next > first && next == end;
}

static bool parse_decimal(lnr_dtype dtype, const uint8_t *next, const uint8_t *end,
                          uint64_t *bits) {
    char digits[DECISIVE_DIGITS + LNR_NUMBER_ROOM];
    size_t count = 0;
    uint64_t leading = 0;
    int64_t shift = 0, exponent;
    bool in_fraction = false, any = false;
    for (; next < end && (lnr_is_digit(*next) || (*next == '.' && !in_fraction)); next++) {
        if (*next == '.') {
            in_fraction = true;
            continue;
        }
        any = true;
        shift -= in_fraction;
        if (count > DECISIVE_DIGITS) {
            // Of the rest it only matters whether any is not zero.
            digits[count - 1] = *next == '0' ? digits[count - 1] : '1';
            shift++;
        } else if (count || *next != '0') {
            digits[count++] = (char)*next;
            leading = leading * 10 + (uint64_t)(*next - '0');
        }
    }
    if (!any || !parse_exponent(next, end, &exponent)) {
        return false;
    }
    int power = (int)lnr_clamp(exponent + shift, -9999, 9999);
    if (count <= 19) {
        *bits = round_decimal(dtype, (decimal){leading, power});
    } else {
        snprintf(digits + count, sizeof digits - count, "e%d", power);
        *bits = round_by_library(dtype, digits);
    }
    return *bits != layout_of(dtype).infinity;
}

static bool parse_word(layout format, const uint8_t *next, const uint8_t *end, uint64_t *bits) {
    char word[LNR_NUMBER_ROOM] = {0}, *rest;
    if (end - next >= LNR_NUMBER_ROOM) {
        return false;
    }
    for (int i = 0; next + i < end; i++) {
        word[i] = (char)(next[i] | ' ');
    }
    if (strncmp(word, "nan(0x", 6) == 0) {
        uint64_t fraction = strtoull(word + 4, &rest, 16);
        *bits = format.infinity | fraction;
        return fraction && fraction <= format.fraction && strcmp(rest, ")") == 0;
    }
    bool is_nan = strcmp(word, "nan") == 0;
    *bits = format.infinity | (is_nan ? format.quiet : 0);
    return is_nan || strcmp(word, "inf") == 0 || strcmp(word, "infinity") == 0;
}

bool lnr_real_parse(lnr_dtype dtype, lnr_bytes text, uint64_t *bits) {
    const uint8_t *next = text.data, *end = next + text.size;
    bool negative = next < end && *next == '-';
    next += negative;
    bool parsed = next < end && *next > '9' ? parse_word(layout_of(dtype), next, end, bits)
                                            : parse_decimal(dtype, next, end, bits);
    if (parsed && negative) {
        *bits |= layout_of(dtype).sign;
    }
    return parsed;
}

// Writing -----------------------------------------------------------------------------------------

// The nearest decimal of `precision` digits to a positive number.
static decimal nearest(lnr_dtype dtype, uint64_t bits, int precision) {
    real value = {bits};
    if (dtype == LNR_FLOAT32) {
        // A double has digits to spare for this, and is ten times as fast as printf.
        int exponent = (int)floor(log10((double)value.single)) + 1 - precision;
        return (decimal){(uint64_t)llrint(scale(value.single, -exponent)), exponent};
    }
    char text[2 * LNR_NUMBER_ROOM];
    snprintf(text, sizeof text, "%.*e", precision - 1, value.wide);
    const char *mark = strrchr(text, 'e');
    decimal number = {0, (int)strtol(mark + 1, NULL, 10) + 1 - precision};
    for (const char *next = text; next < mark; next++) {
        number.digits = lnr_is_digit(*next) ? number.digits * 10 + (*next - '0') : number.digits;
    }
    return number;
}

static decimal shortest(lnr_dtype dtype, uint64_t bits) {
    int precision = dtype == LNR_FLOAT32 ? 9 : 17;
    decimal best = nearest(dtype, bits, precision);
    for (;;) {
        for (; best.digits && best.digits % 10 == 0; precision--) {
            best = (decimal){best.digits / 10, best.exponent + 1};
        }
        if (precision <= 1) {
            return best;
        }
        decimal shorter = nearest(dtype, bits, --precision);
        if (round_decimal(dtype, shorter) != bits) {
            // More rounds down to a power of two than up to it, so the next decimal may do.
            shorter.digits++;
            if (bits & layout_of(dtype).fraction || round_decimal(dtype, shorter) != bits) {
                return best;
            }
        }
        best = shorter;
    }
}

static char *put(char *next, const char *characters, int count) {
    return (char *)memcpy(next, characters, (size_t)count) + count;
}

// Lays the digits out as Python does: "0.001", "120.0", "1.5e-07".
static char *format_decimal(decimal number, char *next) {
    static const char zeros[] = "0000000000000000";
    char room[20], *digits = room + sizeof room;
    do {
        *--digits = (char)('0' + number.digits % 10);
    } while (number.digits /= 10);
    int count = (int)(room + sizeof room - digits), whole = count + number.exponent;
    if (whole < -3 || whole > 16) {
        next = put(put(put(next, digits, 1), ".", count > 1), digits + 1, count - 1);
        return next + snprintf(next, sizeof "e+308", "e%+03d", (whole - 1) % 1000);
    }
    if (whole <= 0) {
        return put(put(put(next, "0.", 2), zeros, -whole), digits, count);
    }
    if (whole >= count) {
        return put(put(put(next, digits, count), zeros, whole - count), ".0", 2);
    }
    return put(put(put(next, digits, whole), ".", 1), digits + whole, count - whole);
}

size_t lnr_real_format(lnr_dtype dtype, uint64_t bits, char text[LNR_NUMBER_ROOM]) {
    layout format = layout_of(dtype);
    uint64_t magnitude = bits & ~format.sign, fraction = bits & format.fraction;
    char *next = put(text, "-", bits != magnitude);
    if (magnitude < format.infinity) {
        next = format_decimal(magnitude ? shortest(dtype, magnitude) : (decimal){0}, next);
    } else if (!fraction || fraction == format.quiet) {
        next = put(next, fraction ? "nan" : "inf", 3);
    } else {
        next += snprintf(next, LNR_NUMBER_ROOM - 1, "nan(0x%" PRIx64 ")", fraction);
    }
    *next = '\0';
    return (size_t)(next - text);
}
