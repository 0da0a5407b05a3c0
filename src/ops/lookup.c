// Builds and probes the hash tables of constant keys, and declares the operator that uses them.

#include "ops/lookup.h"

#include <inttypes.h>
#include <math.h>

#include "ops/families.h"
#include "ops/infer.h"

// Numbers that are equal as keys have the same bits here.
static uint64_t bits_of(const lnr_view *view, int64_t index) {
    if (!lnr_dtype_in(view->dtype, LNR_FLOATS)) {
        return (uint64_t)lnr_load_int(view->dtype, view->data, index);
    }
    double number = lnr_load_float(view->dtype, view->data, index);
    number = isnan(number) ? NAN : number + 0.0;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

int64_t *lnr_lookup_slot(const lnr_view *keys, const lnr_view *table, const lnr_view *x,
                         int64_t index) {
    bool is_text = x->dtype == LNR_STRING;
    lnr_string text = is_text ? ((const lnr_string *)x->data)[index] : (lnr_string){0};
    uint64_t bits = is_text ? 0 : bits_of(x, index);
    uint64_t hash = is_text ? lnr_hash_key(text.data, text.size) : lnr_hash_key(&bits, sizeof bits);
    for (;; hash++) {
        int64_t *slot = (int64_t *)table->data + (hash & (uint64_t)(table->shape[0] - 1));
        if (!*slot ||
            (is_text ? lnr_same_strings(&text, (const lnr_string *)keys->data + *slot - 1, 1)
                     : bits == bits_of(keys, *slot - 1))) {
            return slot;
        }
    }
}

int64_t lnr_lookup(const lnr_view *keys, const lnr_view *table, const lnr_view *x, int64_t index) {
    int64_t found = *lnr_lookup_slot(keys, table, x, index);
    return found ? found - 1 : keys->shape[0];
}

lnr_status *lnr_lookup_refuse(const lnr_view *x, int64_t index) {
    lnr_phrase found = {0};
    if (x->dtype == LNR_STRING) {
        lnr_string text = ((const lnr_string *)x->data)[index];
        lnr_phrase_append(&found, "\"%.*s\"", (int)lnr_min((int64_t)text.size, 100),
                          text.size ? text.data : "");
    } else {
        lnr_phrase_append(&found, "%" PRId64, lnr_load_int(x->dtype, x->data, index));
    }
    return lnr_fail(LNR_INVALID_ARGUMENT, "X holds %s, which is not one of the categories",
                    found.text);
}

lnr_value *lnr_expand_empty_table(lnr_expansion *expansion, int64_t count) {
    int64_t length = 1;
    while (length <= 2 * count) {
        length *= 2;
    }
    return lnr_graph_add_constant(expansion->node->graph, LNR_INT64, 1, &length, NULL);
}

lnr_value *lnr_expand_table(lnr_expansion *expansion, const lnr_value *keys) {
    const lnr_view *list = keys ? &keys->constant->view : NULL;
    lnr_value *table = list ? lnr_expand_empty_table(expansion, list->shape[0]) : NULL;
    for (int64_t i = 0; table && i < list->shape[0]; i++) {
        *lnr_lookup_slot(list, &table->constant->view, list, i) = i + 1;
    }
    return table;
}

lnr_value *lnr_expand_find(lnr_expansion *expansion, lnr_value *x, lnr_value *keys) {
    return LNR_EXPAND(expansion, "lanner.Find", x, keys, lnr_expand_table(expansion, keys));
}

const lnr_op lnr_lookup_ops[] = {
    {
        "lanner.Find",
        .inputs = LNR_FORMALS({"X", LNR_T}, {"keys", LNR_T}, {"table", LNR_U}),
        .outputs = LNR_FORMALS({"positions", LNR_U}),
        .types = {LNR_NUMBERS | LNR_ONLY(LNR_STRING), LNR_ONLY(LNR_INT64)},
        .infer = lnr_infer_same_shape,
    },
    {0},
};
