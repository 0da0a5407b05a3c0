// Operators that join, split, match and normalise strings.

#include "base/unicode.h"
#include "ops/families.h"
#include "ops/infer.h"
#include "ops/lists.h"
#include "ops/lookup.h"

static lnr_status *infer_concat(lnr_infer *infer) {
    lnr_infer_copy_shape(&infer->outputs[0], infer->inputs[0]);
    return lnr_infer_broadcast(&infer->outputs[0], infer->inputs[1]);
}

static lnr_status *infer_split(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0];
    lnr_infer_copy_shape(&infer->outputs[0], x);
    lnr_infer_copy_shape(&infer->outputs[1], x);
    LNR_TRY(lnr_infer_rank(&infer->outputs[0], x->rank + 1));
    infer->outputs[0].shape[x->rank] = lnr_dim_unknown(infer->dims);
    return NULL;
}

// StringNormalizer --------------------------------------------------------------------------------

static lnr_status *infer_words(lnr_infer *infer) {
    const lnr_type *x = infer->inputs[0];
    lnr_type *y = &infer->outputs[0];
    if (x->rank != 1 && (x->rank != 2 || lnr_dim_provably_differs(x->shape[0], lnr_dim_of(1)))) {
        return lnr_refuse("X has the shape %s, but must be a vector or a single row",
                          lnr_type_phrase(x).text);
    }
    y->rank = x->rank;
    y->shape[0] = lnr_dim_of(1);
    y->shape[x->rank - 1] = lnr_dim_unknown(infer->dims);
    return NULL;
}

// Of all locales, only Turkish and Azerbaijani map single letters in a way of their own.
static bool is_turkic(const lnr_node *node) {
    const char *locale = lnr_node_string(node, "locale");
    return (strncmp(locale, "tr", 2) == 0 || strncmp(locale, "az", 2) == 0) &&
           strchr("_-.", locale[2]);
}

static lnr_value *expand_case(lnr_expansion *expansion, lnr_value *x, bool is_upper) {
    return lnr_expand(expansion, "lanner.ChangeCase", LNR_INPUTS(x),
                      LNR_WITH(LNR_SET_INT("upper", is_upper),
                               LNR_SET_INT("turkic", is_turkic(expansion->node))));
}

static lnr_value *expand_stop_words(lnr_expansion *expansion, bool in_lower_case) {
    const lnr_node *node = expansion->node;
    lnr_view list = LNR_NODE_LIST(node, "stopwords");
    lnr_value *keys = lnr_expand_list(expansion, list, LNR_STRING, list.shape[0]);
    for (int64_t i = 0; keys && in_lower_case && i < list.shape[0] && !expansion->status; i++) {
        lnr_string *word = (lnr_string *)keys->constant->view.data + i;
        expansion->status =
            lnr_change_case(*word, (lnr_casing){false, is_turkic(node)}, &node->graph->arena, word);
    }
    return keys;
}

static void expand_normalizer(lnr_expansion *expansion) {
    enum { NONE, LOWER, UPPER };
    const lnr_node *node = expansion->node;
    int action = lnr_node_choice(node, "case_change_action");
    bool ignores_case =
        !lnr_node_int(node, "is_case_sensitive") && lnr_node_strings(node, "stopwords").count > 0;
    lnr_value *x = lnr_node_input(node, 0);
    lnr_value *words = action == NONE ? x : expand_case(expansion, x, action == UPPER);
    lnr_value *sought = !ignores_case     ? x
                        : action == LOWER ? words
                                          : expand_case(expansion, x, false);
    lnr_value *keys = expand_stop_words(expansion, ignores_case);
    lnr_expand_give(expansion, 0,
                    LNR_EXPAND(expansion, "lanner.DropWords", sought, keys,
                               lnr_expand_table(expansion, keys), words));
}

#define ON_STRINGS(op_name, opset, other)                                                          \
    .name = (op_name), .since = (opset), .types = {LNR_ONLY(LNR_STRING), LNR_ONLY(other)}

const lnr_op lnr_string_ops[] = {
    {
        ON_STRINGS("StringConcat", 20, LNR_STRING),
        .inputs = LNR_FORMALS({"X", LNR_T}, {"Y", LNR_T}),
        .outputs = LNR_FORMALS({"Z", LNR_T}),
        .infer = infer_concat,
    },
    {
        ON_STRINGS("StringSplit", 20, LNR_INT64),
        .flags = LNR_SIZED_BY_DATA,
        .inputs = LNR_FORMALS({"X", LNR_T}),
        .outputs = LNR_FORMALS({"Y", LNR_T}, {"Z", LNR_U}),
        .parameters = LNR_PARAMETERS(LNR_MAYBE("delimiter", STRING), LNR_MAYBE("maxsplit", INT)),
        .infer = infer_split,
    },
    {
        ON_STRINGS("RegexFullMatch", 20, LNR_BOOL),
        .inputs = LNR_FORMALS({"X", LNR_T}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .parameters = LNR_PARAMETERS(LNR_MAYBE("pattern", STRING)),
        .infer = lnr_infer_same_shape,
    },
    {
        ON_STRINGS("StringNormalizer", 10, LNR_STRING),
        .inputs = LNR_FORMALS({"X", LNR_T}),
        .outputs = LNR_FORMALS({"Y", LNR_T}),
        .parameters = LNR_PARAMETERS(LNR_CHOICE("case_change_action", "NONE", "LOWER", "UPPER"),
                                     LNR_INT("is_case_sensitive", 0), LNR_MAYBE("locale", STRING),
                                     LNR_MAYBE("stopwords", STRINGS)),
        .infer = infer_words,
        .expand = expand_normalizer,
    },
    {
        ON_STRINGS("lanner.ChangeCase", 0, LNR_STRING),
        .inputs = LNR_FORMALS({"X", LNR_T}),
        .outputs = LNR_FORMALS({"Y", LNR_T}),
        .parameters = LNR_PARAMETERS(LNR_NEEDS("upper", INT), LNR_NEEDS("turkic", INT)),
        .infer = lnr_infer_same_shape,
    },
    {
        // Keeps the words at whose places X is not among the keys.
        ON_STRINGS("lanner.DropWords", 0, LNR_INT64),
        .flags = LNR_SIZED_BY_DATA,
        .inputs = LNR_FORMALS({"X", LNR_T}, {"keys", LNR_T}, {"table", LNR_U}, {"words", LNR_T}),
        .outputs = LNR_FORMALS({"Y", LNR_T}),
        .infer = infer_words,
    },
    {0},
};
