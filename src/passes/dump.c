// Writes a graph as text, for someone who wants to see what a pass did to it.

#include <inttypes.h>

#include "passes/rewrites.h"

#define MAX_ELEMENTS_SHOWN 8
#define MAX_CHARACTERS_SHOWN 80

static const char *separator(int64_t index) {
    return index > 0 ? ", " : "";
}

static void write_type(lnr_text *text, const lnr_type *type) {
    lnr_text_append(text, "%s%s", lnr_contents_phrase(type->dtype, type->contents).text,
                    lnr_type_phrase(type).text);
}

static void write_string(lnr_text *text, lnr_string string) {
    lnr_text_append(text, "\"%.*s\"", (int)lnr_min((int64_t)string.size, MAX_CHARACTERS_SHOWN),
                    string.size ? string.data : "");
}

static void write_constant(lnr_text *text, const lnr_view *view) {
    lnr_text_append(text, "%s%s", lnr_dtype_name(view->dtype), lnr_view_phrase(view).text);
    int64_t count = lnr_view_count(view);
    if (count > MAX_ELEMENTS_SHOWN ||
        !lnr_dtype_in(view->dtype, LNR_REALS | LNR_ONLY(LNR_STRING))) {
        return;
    }
    lnr_text_append(text, "{");
    for (int64_t i = 0; i < count; i++) {
        lnr_text_append(text, "%s", separator(i));
        if (view->dtype == LNR_STRING) {
            write_string(text, ((const lnr_string *)view->data)[i]);
        } else {
            lnr_text_append(text, "%.9g", lnr_load_float(view->dtype, view->data, i));
        }
    }
    lnr_text_append(text, "}");
}

static void write_value(lnr_text *text, const lnr_value *value) {
    if (!value) {
        lnr_text_append(text, "none");
    } else if (value->constant) {
        write_constant(text, &value->constant->view);
    } else {
        lnr_text_append(text, "%%%d", value->id);
    }
}

static void write_list(lnr_text *text, const lnr_attribute *list) {
    lnr_text_append(text, "[");
    for (int64_t i = 0; i < list->count; i++) {
        if (list->kind == LNR_ATTRIBUTE_FLOATS) {
            lnr_text_append(text, "%s%g", separator(i), list->reals[i]);
        } else if (list->kind == LNR_ATTRIBUTE_INTS) {
            lnr_text_append(text, "%s%" PRId64, separator(i), list->integers[i]);
        } else if (list->kind == LNR_ATTRIBUTE_STRINGS) {
            lnr_text_append(text, "%s", separator(i));
            write_string(text, list->strings[i]);
        } else {
            lnr_text_append(text, "%s%s", separator(i), lnr_dim_phrase(list->dims[i]).text);
        }
    }
    lnr_text_append(text, "]");
}

static void write_attribute(lnr_text *text, const lnr_attribute *attribute) {
    lnr_text_append(text, "%s=", attribute->name);
    switch (attribute->kind) {
    case LNR_ATTRIBUTE_FLOAT:
        lnr_text_append(text, "%g", attribute->real);
        break;
    case LNR_ATTRIBUTE_INT:
        lnr_text_append(text, "%" PRId64, attribute->integer);
        break;
    case LNR_ATTRIBUTE_STRING:
        lnr_text_append(text, "\"%s\"", attribute->string);
        break;
    case LNR_ATTRIBUTE_TENSOR:
        write_constant(text, &attribute->tensor->view);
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
        lnr_text_append(text, "...");
    }
}

static void write_node(lnr_text *text, const lnr_node *node) {
    for (int i = 0; i < node->output_count; i++) {
        lnr_text_append(text, "%s", separator(i));
        write_value(text, node->outputs[i]);
    }
    lnr_text_append(text, " = %s", node->op_name);
    for (int i = 0; i < node->attribute_count; i++) {
        lnr_text_append(text, "%s", i == 0 ? "<" : ", ");
        write_attribute(text, &node->attributes[i]);
    }
    lnr_text_append(text, "%s(", node->attribute_count > 0 ? ">" : "");
    for (int i = 0; i < node->input_count; i++) {
        lnr_text_append(text, "%s", separator(i));
        write_value(text, lnr_node_input(node, i));
    }
    lnr_text_append(text, ") ->");
    for (int i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            lnr_text_append(text, " ");
            write_type(text, &node->outputs[i]->type);
        }
    }
    lnr_text_append(text, "  # %s\n", lnr_node_name(node));
}

static void write_port(lnr_text *text, const char *role, const char *name, const lnr_value *value) {
    lnr_text_append(text, "%s \"%s\": ", role, name);
    write_value(text, value);
    lnr_text_append(text, " -> ");
    write_type(text, &value->type);
    lnr_text_append(text, "\n");
}

lnr_status *lnr_dump(const lnr_graph *graph, const char *folder, int number,
                     const char *pass_name) {
    lnr_text text = {0}, path = {0};
    for (int i = 0; i < graph->input_count; i++) {
        write_port(&text, "input", graph->inputs[i].name, graph->inputs[i].input);
    }
    LNR_EACH_NODE (node, graph) {
        write_node(&text, node);
    }
    for (int i = 0; i < graph->output_count; i++) {
        write_port(&text, "output", graph->outputs[i].name, graph->outputs[i].output.value);
    }
    lnr_text_append(&path, "%s/%02d-%s.txt", folder, number, pass_name);

    lnr_bytes content = {(const uint8_t *)text.characters, text.length};
    lnr_status *status = text.exhausted || path.exhausted
                             ? lnr_out_of_memory()
                             : lnr_file_write(path.characters, &content, 1);
    lnr_text_release(&text);
    lnr_text_release(&path);
    return lnr_status_within(status, "LANNER_DUMP_PASSES");
}
