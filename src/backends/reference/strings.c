// Joins, splits, matches, normalises and counts strings.

#include "backends/reference/families.h"
#include "backends/reference/walk.h"
#include "base/ascii.h"
#include "base/unicode.h"
#include "format/regex.h"
#include "ops/lookup.h"
#include "ops/ngrams.h"

static lnr_string *strings_of(const lnr_view *view) {
    return view->data;
}

static lnr_status *run_concat(const lnr_call *call) {
    const lnr_view *x = call->inputs[0], *y = call->inputs[1], *z = call->outputs[0];
    lnr_walk xs = lnr_walk_from(lnr_view_broadcast(x, z), 0);
    lnr_walk ys = lnr_walk_from(lnr_view_broadcast(y, z), 0);
    for (int64_t i = 0, count = lnr_view_count(z); i < count; i++) {
        lnr_string a = strings_of(x)[lnr_walk_next(&xs)], b = strings_of(y)[lnr_walk_next(&ys)];
        lnr_string *joined = &strings_of(z)[i];
        *joined = a.size ? a : b;
        if (a.size && b.size) {
            LNR_TRY(lnr_heap_string(call->heap, NULL, a.size + b.size, joined));
            memcpy((char *)joined->data, a.data, a.size);
            memcpy((char *)joined->data + a.size, b.data, b.size);
        }
    }
    return NULL;
}

// StringSplit -------------------------------------------------------------------------------------

// The length of the text before the first delimiter, or before the first space if that is empty.
static size_t length_before(lnr_string text, lnr_string delimiter) {
    if (delimiter.size) {
        const char *found = memmem(text.data, text.size, delimiter.data, delimiter.size);
        return found ? (size_t)(found - text.data) : text.size;
    }
    size_t length = 0;
    while (length < text.size && !lnr_is_space(text.data[length])) {
        length++;
    }
    return length;
}

// Counts the pieces, and stores them unless `pieces` is NULL. An empty text has none.
static int64_t split(lnr_string rest, lnr_string delimiter, int64_t most_splits,
                     lnr_string *pieces) {
    rest = delimiter.size ? rest : lnr_trim(rest);
    int64_t count = 0;
    for (bool more = rest.size > 0; more; count++) {
        size_t length = count == most_splits ? rest.size : length_before(rest, delimiter);
        if (pieces) {
            pieces[count] = (lnr_string){rest.data, length};
        }
        more = length < rest.size;
        length += more ? delimiter.size : 0;
        rest = (lnr_string){rest.data + length, rest.size - length};
        rest = delimiter.size ? rest : lnr_trim(rest);
    }
    return count;
}

static lnr_status *run_split(const lnr_call *call) {
    const lnr_view *x = call->inputs[0], *y, *z;
    const char *characters = lnr_node_string(call->node, "delimiter");
    lnr_string delimiter = {characters, strlen(characters)};
    const lnr_attribute *limit = lnr_node_attribute(call->node, "maxsplit");
    int64_t most_splits = limit ? limit->integer : -1, count = lnr_view_count(x), width = 0;
    for (int64_t i = 0; i < count; i++) {
        width = lnr_max(width, split(strings_of(x)[i], delimiter, most_splits, NULL));
    }
    lnr_view wider = *x;
    wider.shape[x->rank] = width;
    LNR_TRY(lnr_call_make(call, 0, x->rank + 1, wider.shape, &y));
    LNR_TRY(lnr_call_make(call, 1, x->rank, x->shape, &z));
    for (int64_t i = 0; i < count; i++) {
        lnr_string *row = width ? strings_of(y) + i * width : NULL;
        int64_t found = split(strings_of(x)[i], delimiter, most_splits, row);
        for (int64_t j = found; j < width; j++) {
            row[j] = (lnr_string){0};
        }
        if (z) {
            ((int64_t *)z->data)[i] = found;
        }
    }
    return NULL;
}

// RegexFullMatch ----------------------------------------------------------------------------------

static lnr_status *prepare_match(lnr_preparation *preparation) {
    lnr_regex *regex;
    LNR_TRY(lnr_regex_compile(lnr_node_string(preparation->node, "pattern"), &regex));
    preparation->prepared = regex;
    return NULL;
}

static void release_match(void *prepared) {
    lnr_regex_free(prepared);
}

static lnr_status *match(const lnr_call *call, const lnr_regex *regex) {
    const lnr_view *x = call->inputs[0];
    return lnr_regex_match(regex, x->data, lnr_view_count(x), call->outputs[0]->data);
}

// A node that is computed ahead of a run has not been prepared.
static lnr_status *run_match(const lnr_call *call) {
    if (call->prepared) {
        return match(call, call->prepared);
    }
    lnr_regex *regex;
    LNR_TRY(lnr_regex_compile(lnr_node_string(call->node, "pattern"), &regex));
    lnr_status *status = match(call, regex);
    lnr_regex_free(regex);
    return status;
}

// StringNormalizer --------------------------------------------------------------------------------

static lnr_status *run_change_case(const lnr_call *call) {
    const lnr_view *x = call->inputs[0];
    lnr_casing casing = {lnr_node_int(call->node, "upper"), lnr_node_int(call->node, "turkic")};
    for (int64_t i = 0, count = lnr_view_count(x); i < count; i++) {
        LNR_TRY(lnr_change_case(strings_of(x)[i], casing, &call->heap->characters,
                                &strings_of(call->outputs[0])[i]));
    }
    return NULL;
}

static bool is_kept(const lnr_call *call, int64_t index) {
    const lnr_view *keys = call->inputs[1];
    return lnr_lookup(keys, call->inputs[2], call->inputs[0], index) == keys->shape[0];
}

// If no word is left, an empty one stands in.
static lnr_status *run_drop_words(const lnr_call *call) {
    const lnr_view *words = call->inputs[3], *y;
    int64_t count = lnr_view_count(words), kept = 0, shape[] = {1, 1};
    for (int64_t i = 0; i < count; i++) {
        kept += is_kept(call, i);
    }
    shape[words->rank - 1] = lnr_max(kept, 1);
    LNR_TRY(lnr_call_make(call, 0, words->rank, shape, &y));
    lnr_string *next = strings_of(y);
    *next = (lnr_string){0};
    for (int64_t i = 0; i < count; i++) {
        if (is_kept(call, i)) {
            *next++ = strings_of(words)[i];
        }
    }
    return NULL;
}

// TfIdfVectorizer ---------------------------------------------------------------------------------

// Follows the trie along every `step`th token. A single token counts only when none is skipped.
static void count_from(const lnr_call *call, const int64_t *tokens, int64_t count, int64_t step,
                       bool once, float *y) {
    const lnr_view *edges = call->inputs[LNR_GRAMS_EDGES];
    const int64_t *columns = call->inputs[LNR_GRAMS_COLUMNS]->data;
    const float *weights = call->inputs[LNR_GRAMS_WEIGHTS]->data;
    int64_t key;
    lnr_view sought = {&key, LNR_INT64};
    for (int64_t i = 0, edge = -1; i < count; i += step) {
        key = lnr_edge_key(edge + 1, tokens[i]);
        edge = lnr_lookup(edges, call->inputs[LNR_GRAMS_TABLE], &sought, 0);
        if (edge == edges->shape[0]) {
            return;
        }
        if (columns[edge] >= 0 && (i > 0 || step == 1)) {
            y[columns[edge]] = (once ? 0 : y[columns[edge]]) + weights[edge];
        }
    }
}

static lnr_status *run_count_grams(const lnr_call *call) {
    const lnr_view *x = call->inputs[LNR_GRAMS_TOKENS], *y = call->outputs[0];
    int64_t length = x->rank ? x->shape[x->rank - 1] : 1, width = y->shape[y->rank - 1];
    int64_t skips = lnr_node_int(call->node, "skips");
    bool once = lnr_node_int(call->node, "once");
    memset(y->data, 0, (size_t)lnr_view_bytes(y));
    for (int64_t i = 0, count = lnr_view_count(x); i < count; i++) {
        int64_t left = length - i % length;
        for (int64_t skip = 0; skip <= skips && skip < left; skip++) {
            count_from(call, (const int64_t *)x->data + i, left, skip + 1, once,
                       (float *)y->data + i / length * width);
        }
    }
    return NULL;
}

const lnr_kernel lnr_reference_string_kernels[] = {
    {"StringConcat", LNR_ANY_DTYPE, run_concat},
    {"StringSplit", LNR_ANY_DTYPE, run_split},
    {"RegexFullMatch", LNR_ANY_DTYPE, run_match, .prepare = prepare_match,
     .release = release_match},
    {"lanner.ChangeCase", LNR_ANY_DTYPE, run_change_case},
    {"lanner.DropWords", LNR_ANY_DTYPE, run_drop_words},
    {"lanner.CountGrams", LNR_ANY_DTYPE, run_count_grams},
    {0},
};
