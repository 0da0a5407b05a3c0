// Attributes: the named constants of a node.

#ifndef LNR_IR_ATTRIBUTE_H
#define LNR_IR_ATTRIBUTE_H

#include "ir/dim.h"
#include "ir/dtype.h"

typedef struct lnr_ints {
    const int64_t *items;
    int64_t count;
} lnr_ints;

typedef struct lnr_floats {
    const float *items;
    int64_t count;
} lnr_floats;

// Each string of an attribute ends in a zero too.
typedef struct lnr_strings {
    const lnr_string *items;
    int64_t count;
} lnr_strings;

// Gives NULL if the node has no such attribute. A checked node has every one that has a default.
const lnr_attribute *lnr_node_attribute(const lnr_node *node, const char *name);

// Each gives zero or an empty value if the attribute is absent or of another kind.
int64_t lnr_node_int(const lnr_node *node, const char *name);
float lnr_node_float(const lnr_node *node, const char *name);
const char *lnr_node_string(const lnr_node *node, const char *name);
lnr_ints lnr_node_ints(const lnr_node *node, const char *name);
lnr_floats lnr_node_floats(const lnr_node *node, const char *name);
lnr_strings lnr_node_strings(const lnr_node *node, const char *name);
lnr_tensor *lnr_node_tensor(const lnr_node *node, const char *name);
lnr_graph *lnr_node_subgraph(const lnr_node *node, const char *name);

// Gives the outermost part of an attribute that is a type, and sets `contents` to the rest.
lnr_dtype lnr_attribute_type(const lnr_attribute *attribute, lnr_contents *contents);

// Adds or replaces an attribute. Its name, string and list must last as long as the graph.
void lnr_node_set_attribute(lnr_node *node, lnr_attribute attribute);

// The same for a name and a string that are literals. The list is copied.
void lnr_node_set_int(lnr_node *node, const char *name, int64_t value);
void lnr_node_set_float(lnr_node *node, const char *name, float value);
void lnr_node_set_string(lnr_node *node, const char *name, const char *value);
void lnr_node_set_ints(lnr_node *node, const char *name, const int64_t *items, int64_t count);

void lnr_node_remove_attribute(lnr_node *node, const char *name);

#endif
