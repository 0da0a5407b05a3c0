// Writes one JSON document to standard output.

#ifndef CLI_JSON_H
#define CLI_JSON_H

#include "lanner/lanner.h"

// Starts as zeros. In each function, `key` names a member of an object and is NULL elsewhere.
typedef struct json {
    int depth;
    bool follows_value;
} json;

void json_open_object(json *out, const char *key);
void json_close_object(json *out);
void json_open_array(json *out, const char *key);
void json_close_array(json *out);

// Writes null for NULL, and U+FFFD for each byte that is not valid UTF-8.
void json_string(json *out, const char *key, const char *value);
void json_characters(json *out, const char *key, lnr_string value);

// Writes null for NaN and the infinities, which JSON lacks.
void json_number(json *out, const char *key, double value);

void json_integer(json *out, const char *key, int64_t value);
void json_unsigned(json *out, const char *key, uint64_t value);
void json_bool(json *out, const char *key, bool value);
void json_null(json *out, const char *key);

#endif
