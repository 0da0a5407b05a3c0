// Draws a graph in Graphviz's language.
//
// Every label is a quoted string on a plain shape, where neither angle brackets nor braces mean
// anything. A subgraph is drawn as one line in the box of its node.

#include "format/dot.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "ops/spelling.h"

// A box is for recognising a node, not for reading all of it.
enum { MOST_NAME_BYTES = 160, MOST_ITEMS = 8, MOST_LINES = 12 };

// Labels ------------------------------------------------------------------------------------------

// The bytes in the character at `text`, or 0 if they are not one that SVG may hold.
static int character_length(const char *text) {
    uint32_t code;
    size_t length = lnr_utf8_decode(text, strnlen(text, LNR_UTF8_MOST_BYTES), &code);
    bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
    return is_control || code == 0xFFFE || code == 0xFFFF ? 0 : (int)length;
}

static const char *escape_of(char character) {
    switch (character) {
    case '"':
        return "\\\"";
    case '\\':
        return "\\\\";
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    default:
        return NULL;
    }
}

// Bytes that cannot be shown are spelled out, as in \x0a.
static void write_escaped(lnr_text *text, const char *name) {
    const char *next = name;
    while (*next && next - name < MOST_NAME_BYTES) {
        int length = character_length(next);
        if (escape_of(*next)) {
            lnr_text_append(text, "%s", escape_of(*next));
        } else if (length > 0) {
            lnr_text_append(text, "%.*s", length, next);
        } else {
            lnr_text_append(text, "\\\\x%02x", (unsigned char)*next);
        }
        next += lnr_max(length, 1);
    }
    lnr_text_append(text, "%s", *next ? "..." : "");
}

static void write_type(lnr_text *text, const lnr_type *type) {
    lnr_text_append(text, "%s",
                    type->dtype == LNR_UNKNOWN_DTYPE
                        ? "?"
                        : lnr_contents_phrase(type->dtype, type->contents).text);
    if (type->rank != LNR_UNKNOWN_RANK && !lnr_dtype_in(type->dtype, LNR_CONTAINERS)) {
        write_escaped(text, lnr_type_phrase(type).text);
    }
}

static void write_item(lnr_text *text, const lnr_attribute *list, int64_t index) {
    if (list->kind == LNR_ATTRIBUTE_FLOATS) {
        lnr_text_append(text, "%g", (double)list->reals[index]);
    } else if (list->kind == LNR_ATTRIBUTE_INTS) {
        lnr_text_append(text, "%" PRId64, list->integers[index]);
    } else if (list->kind == LNR_ATTRIBUTE_STRINGS) {
        write_escaped(text, list->strings[index].data);
    } else {
        write_escaped(text, lnr_dim_phrase(list->dims[index]).text);
    }
}

static void write_list(lnr_text *text, const lnr_attribute *list) {
    lnr_text_append(text, "[");
    for (int64_t i = 0; i < lnr_min(list->count, MOST_ITEMS); i++) {
        lnr_text_append(text, "%s", i ? ", " : "");
        write_item(text, list, i);
    }
    lnr_text_append(text, "%s]", list->count > MOST_ITEMS ? ", ..." : "");
}

// A scalar or a short list of integers is a setting rather than weights, and is shown.
static void write_tensor(lnr_text *text, const lnr_view *view) {
    lnr_type type;
    lnr_type_of_view(&type, view);
    write_type(text, &type);
    int64_t count = lnr_view_count(view), items[MOST_ITEMS];
    if (view->rank == 0 && lnr_dtype_in(view->dtype, LNR_ANY_FLOAT)) {
        lnr_text_append(text, " = %g", lnr_load_float(view->dtype, view->data, 0));
    } else if (view->rank <= 1 && count <= MOST_ITEMS && lnr_dtype_in(view->dtype, LNR_INDICES)) {
        for (int64_t i = 0; i < count; i++) {
            items[i] = lnr_load_int(view->dtype, view->data, i);
        }
        lnr_attribute list = {"", LNR_ATTRIBUTE_INTS, count, .integers = items};
        lnr_text_append(text, " = ");
        if (view->rank == 0) {
            write_item(text, &list, 0);
        } else {
            write_list(text, &list);
        }
    }
}

static void write_attribute(lnr_text *text, const lnr_attribute *attribute) {
    write_escaped(text, attribute->name);
    lnr_text_append(text, attribute->kind == LNR_ATTRIBUTE_TENSOR ? ": " : " = ");
    switch (attribute->kind) {
    case LNR_ATTRIBUTE_FLOAT:
        lnr_text_append(text, "%g", (double)attribute->real);
        break;
    case LNR_ATTRIBUTE_INT:
        lnr_text_append(text, "%" PRId64, attribute->integer);
        break;
    case LNR_ATTRIBUTE_STRING:
        write_escaped(text, attribute->string);
        break;
    case LNR_ATTRIBUTE_TENSOR:
        write_tensor(text, &attribute->tensor->view);
        break;
    case LNR_ATTRIBUTE_FLOATS:
    case LNR_ATTRIBUTE_INTS:
    case LNR_ATTRIBUTE_STRINGS:
    case LNR_ATTRIBUTE_DIMS:
        write_list(text, attribute);
        break;
    case LNR_ATTRIBUTE_TYPE: {
        lnr_contents contents;
        lnr_dtype dtype = lnr_attribute_type(attribute, &contents);
        lnr_text_append(text, "%s", lnr_contents_phrase(dtype, contents).text);
        break;
    }
    default:
        lnr_text_append(text, attribute->kind == LNR_ATTRIBUTE_GRAPH ? "a graph" : "...");
    }
}

// Starts a line in a box, and returns whether there is room for it.
static bool start_line(lnr_text *text, int *lines) {
    ++*lines;
    lnr_text_append(text, "%s",
                    *lines <= MOST_LINES       ? "\\n"
                    : *lines == MOST_LINES + 1 ? "\\n..."
                                               : "");
    return *lines <= MOST_LINES;
}

// Boxes and edges ---------------------------------------------------------------------------------

static void write_constant_input(lnr_text *text, const lnr_node *node, int index) {
    const lnr_op *op = lnr_op_find(node->op_name);
    if (op && index < lnr_formal_count(op->inputs)) {
        lnr_text_append(text, "%s: ", op->inputs[index].name);
    } else {
        lnr_text_append(text, "input %d: ", index);
    }
    write_tensor(text, &lnr_node_input(node, index)->constant->view);
}

static void write_box(lnr_text *text, const lnr_node *node) {
    lnr_text_append(text, "  node%d [label=\"", node->id);
    write_escaped(text, node->op_name);
    int lines = 0;
    for (int i = 0; i < node->attribute_count; i++) {
        if (!lnr_attribute_is_default(node, &node->attributes[i]) && start_line(text, &lines)) {
            write_attribute(text, &node->attributes[i]);
        }
    }
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (input && input->constant && start_line(text, &lines)) {
            write_constant_input(text, node, i);
        }
    }
    lnr_text_append(text, "\", tooltip=\"");
    write_escaped(text, lnr_node_name(node));
    lnr_text_append(text, "\"%s];\n", lnr_op_find(node->op_name) ? "" : ", fillcolor=mistyrose");
}

static void write_port(lnr_text *text, const char *kind, int number, const char *name,
                       const lnr_value *value) {
    lnr_text_append(text, "  %s%d [shape=ellipse, fillcolor=lightblue, label=\"", kind, number);
    write_escaped(text, name);
    if (value->constant) {
        lnr_text_append(text, "\\n");
        write_tensor(text, &value->constant->view);
    }
    lnr_text_append(text, "\"];\n");
}

static void write_edge(lnr_text *text, const lnr_value *value, const char *kind, int number) {
    if (!value || value->constant) {
        return;
    }
    lnr_text_append(text, "  %s%d -> %s%d [label=\" ", value->producer ? "node" : "input",
                    value->producer ? value->producer->id : value->id, kind, number);
    write_type(text, &value->type);
    lnr_text_append(text, "\", tooltip=\"");
    write_escaped(text, value->name);
    lnr_text_append(text, "\"];\n");
}

lnr_status *lnr_dot_print(const lnr_graph *graph, lnr_text *text) {
    lnr_text_append(text, "digraph model {\n"
                          "  node [shape=box, style=\"rounded,filled\", fillcolor=whitesmoke, "
                          "fontname=Helvetica, fontsize=11];\n"
                          "  edge [fontname=Helvetica, fontsize=9];\n");
    for (int i = 0; i < graph->input_count; i++) {
        const lnr_port *port = &graph->inputs[i];
        write_port(text, "input", port->input->id, port->name, port->input);
    }
    for (const lnr_node *node = graph->first; node; node = node->next) {
        write_box(text, node);
        for (int i = 0; i < node->input_count; i++) {
            write_edge(text, lnr_node_input(node, i), "node", node->id);
        }
    }
    for (int i = 0; i < graph->output_count; i++) {
        const lnr_port *port = &graph->outputs[i];
        write_port(text, "output", i, port->name, port->output.value);
        write_edge(text, port->output.value, "output", i);
    }
    lnr_text_append(text, "}\n");
    return text->exhausted ? lnr_out_of_memory() : NULL;
}
