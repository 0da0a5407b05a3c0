// Cuts a graph down to the nodes between some of its values.

#include "base/memory.h"
#include "builder/builder.h"
#include "ir/copy.h"

typedef struct cut {
    lnr_copier copier;
    const char *const *inputs, *const *outputs;
    size_t input_count, output_count;
    struct mark {
        bool given, needed, wanted;     // As an input, by the part, and as an output.
        const lnr_port *input, *output; // The whole graph's, if it has one for the value.
    } *marks;                           // By value id.
} cut;

static lnr_status *find(const lnr_graph *graph, const char *name, const lnr_value **value) {
    *value = lnr_graph_value(graph, name);
    return *value ? NULL : lnr_refuse("the graph has no value named \"%s\"", name ? name : "");
}

static lnr_status *mark_names(cut *c, const char *const *names, size_t count, bool as_inputs) {
    for (size_t i = 0; i < count; i++) {
        const lnr_value *value;
        LNR_TRY(find(c->copier.source, names[i], &value));
        struct mark *mark = &c->marks[value->id];
        bool *role = as_inputs ? &mark->given : &mark->wanted;
        if (*role) {
            return lnr_refuse("the %s \"%s\" is named twice", as_inputs ? "input" : "output",
                              names[i]);
        }
        *role = true;
        mark->needed |= !as_inputs;
    }
    return NULL;
}

static bool is_needed(const cut *c, const lnr_node *node) {
    for (int i = 0; i < node->output_count; i++) {
        const struct mark *mark = node->outputs[i] ? &c->marks[node->outputs[i]->id] : NULL;
        if (mark && mark->needed && !mark->given) {
            return true;
        }
    }
    return false;
}

static void mark_needs(cut *c) {
    for (const lnr_node *node = c->copier.source->last; node; node = node->previous) {
        for (int i = is_needed(c, node) ? 0 : node->input_count; i < node->input_count; i++) {
            if (node->inputs[i].value) {
                c->marks[node->inputs[i].value->id].needed = true;
            }
        }
    }
}

// A port for an inner value. Its strings last as long as the part.
static lnr_port port_for(cut *c, const char *name) {
    lnr_value *value = lnr_graph_value(c->copier.source, name);
    lnr_port port = {.name = name, .input = value, .output = {value}};
    lnr_port_describe(c->copier.target, &port, &value->type);
    return port;
}

static lnr_status *copy_inputs(cut *c) {
    const lnr_graph *whole = c->copier.source;
    for (int i = 0; i < whole->input_count; i++) {
        c->marks[whole->inputs[i].input->id].input = &whole->inputs[i];
    }
    for (size_t i = 0; i < c->input_count; i++) {
        lnr_port inner = port_for(c, c->inputs[i]);
        const lnr_port *own = c->marks[inner.input->id].input;
        lnr_copy_input(&c->copier, own ? own : &inner);
    }
    for (const lnr_port *port = whole->inputs; port < whole->inputs + whole->input_count; port++) {
        const struct mark *mark = &c->marks[port->input->id];
        if (!mark->needed || mark->given) {
            continue;
        }
        if (c->input_count > 0 && !port->fallback) {
            return lnr_refuse("the outputs depend on \"%s\" too: add it, or the values that come "
                              "from it, to the inputs",
                              port->name);
        }
        lnr_copy_input(&c->copier, port);
    }
    return NULL;
}

// An output of the whole keeps what its file said of it.
static void copy_outputs(cut *c) {
    const lnr_graph *whole = c->copier.source;
    for (int i = 0; i < whole->output_count; i++) {
        c->marks[whole->outputs[i].output.value->id].output = &whole->outputs[i];
    }
    for (size_t i = 0; i < c->output_count; i++) {
        lnr_port inner = port_for(c, c->outputs[i]);
        const lnr_port *own = c->marks[inner.output.value->id].output;
        lnr_copy_output(&c->copier, own ? own : &inner);
    }
}

static lnr_status *extract(cut *c) {
    const lnr_graph *whole = c->copier.source;
    LNR_TRY(mark_names(c, c->inputs, c->input_count, true));
    LNR_TRY(mark_names(c, c->outputs, c->output_count, false));
    mark_needs(c);
    LNR_TRY(lnr_copier_start(&c->copier, (int)c->input_count + whole->input_count,
                             (int)c->output_count));
    LNR_TRY(copy_inputs(c));
    LNR_EACH_NODE (node, whole) {
        LNR_TRY(is_needed(c, node) ? lnr_copy_node(&c->copier, node) : NULL);
    }
    copy_outputs(c);
    LNR_TRY(lnr_graph_status(c->copier.target));
    LNR_TRY(lnr_graph_detach(c->copier.target));
    return lnr_annotate_graph(c->copier.target, LNR_STRICT);
}

lnr_status *lnr_graph_cut(const lnr_graph *graph, const char *const *inputs, size_t input_count,
                          const char *const *outputs, size_t output_count, lnr_graph **part) {
    cut c = {{graph}, inputs, outputs, input_count, output_count};
    LNR_TRY(lnr_graph_create(&c.copier.target));
    c.marks = lnr_allocate_zeroed((size_t)graph->value_count, sizeof *c.marks);
    lnr_status *status = c.marks ? extract(&c) : lnr_out_of_memory();
    lnr_free(c.marks);
    lnr_free(c.copier.values);
    return lnr_graph_hand_over(status, c.copier.target, part);
}
