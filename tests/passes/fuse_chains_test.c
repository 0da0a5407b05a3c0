// Which nodes become chains, and that the reference kernel gives the same bits for a chain as for
// its nodes. No device is needed.

#include "check.h"
#include "format/onnx.h"
#include "ops/chain.h"
#include "passes/for_device.h"
#include "runtime/program.h"

enum { MOST_VALUES = 512, MOST_ELEMENTS = 128 };

static int most_steps = LNR_CHAIN_STEPS; // That the device takes in a chain.
static int questions;

static const char *refuse(const lnr_taker *taker, const lnr_node *node) {
    (void)taker;
    questions++;
    return lnr_node_strings(node, "operators").count <= most_steps ? NULL : "it is too long";
}

static void require(lnr_status *status) {
    if (!CHECK_THAT(!status, "%s", lnr_status_message(status))) {
        exit(1);
    }
}

// Every node is on the device, unless it makes a value named "host".
static lnr_graph *load(const char *body) {
    lnr_text text = {0};
    lnr_text_append(&text, "<ir_version: 10, opset_import: [\"\": 26]> main %s", body);
    lnr_graph *graph;
    require(lnr_onnx_read_memory((lnr_bytes){(const uint8_t *)text.characters, text.length},
                                 LNR_TO_RUN, &graph));
    require(lnr_graph_detach(graph));
    require(lnr_passes_run(graph, LNR_OPTIMIZE_NONE, false, NULL, NULL, lnr_evaluate));
    lnr_text_release(&text);
    LNR_EACH_NODE (node, graph) {
        node->on_device = strcmp(node->outputs[0]->name, "host") != 0;
        node->placement = "it was chosen";
    }
    return graph;
}

static void fuse(lnr_graph *graph) {
    lnr_editor editor = {graph, lnr_evaluate, .level = LNR_OPTIMIZE_ALL,
                         .taker = &(lnr_taker){refuse}, .allowance = &(double){0}};
    lnr_fuse_chains(&editor);
    require(lnr_edit_close(&editor));
}

// "Exp Sigmoid+Mul".
static lnr_phrase summary(const lnr_graph *graph) {
    lnr_phrase all = {0};
    LNR_EACH_NODE (node, graph) {
        lnr_strings steps = lnr_node_strings(node, "operators");
        lnr_phrase_append(&all, "%s%s", node->previous ? " " : "",
                          steps.count ? "" : node->op_name);
        for (int64_t i = 0; i < steps.count; i++) {
            lnr_phrase_append(&all, "%s%s", i ? "+" : "", steps.items[i].data);
        }
        CHECK(!steps.count || (node->on_device && strcmp(node->placement, "it was chosen") == 0));
    }
    return all;
}

typedef struct elements {
    int64_t room[MOST_ELEMENTS];
} elements;

static const lnr_view *view_of(const lnr_value *value) {
    static lnr_view views[MOST_VALUES];
    static elements all[MOST_VALUES];
    if (!value || !lnr_type_to_view(&value->type, &views[value->id])) {
        return NULL;
    }
    views[value->id].data = all[value->id].room;
    return &views[value->id];
}

// Gives the first output for seeded inputs, or zeros if a size is free.
static elements evaluate(const lnr_graph *graph) {
    elements result = {0};
    check_state.seed = 0;
    for (int i = 0; i < graph->input_count; i++) {
        const lnr_view *input = view_of(graph->inputs[i].input);
        if (!input) {
            return result;
        }
        for (int64_t k = 0; k < lnr_view_count(input); k++) {
            lnr_store_float(input->dtype, input->data, k, (double)check_random(-300, 300) / 64);
        }
    }
    LNR_EACH_NODE (node, graph) {
        const lnr_view *inputs[2 * LNR_CHAIN_INPUTS] = {0};
        for (int i = 0; i < node->input_count; i++) {
            inputs[i] = view_of(lnr_node_input(node, i));
        }
        require(lnr_evaluate(node, inputs, (const lnr_view *[]){view_of(node->outputs[0])}));
    }
    const lnr_view *output = view_of(graph->outputs[0].output.value);
    memcpy(result.room, output->data, (size_t)lnr_view_bytes(output));
    return result;
}

static void check_fusion(const char *body, const char *expected) {
    lnr_graph *graph = load(body);
    elements before = evaluate(graph);
    fuse(graph);
    elements after = evaluate(graph);
    lnr_phrase found = summary(graph);
    CHECK_THAT(strcmp(found.text, expected) == 0, "%s gives %s", body, found.text);
    CHECK_THAT(memcmp(&before, &after, sizeof before) == 0, "%s changes its result", body);
    lnr_graph_free(graph);
}

static void fuses_lines_trees_and_diamonds(void) {
    check_fusion("(float[70] x) => (y) { s = Sigmoid(x) y = Mul(x, s) }", "Sigmoid+Mul");
    check_fusion("(float[3, 5] a, float[3, 5] b, float[5] c, float[3, 1] d) => (y) {"
                 " p = Mul(a, c) q = Mul(b, d) y = Sub(p, q) }",
                 "Mul+Mul+Sub");
    check_fusion("(float[9] x) => (y) { e = Exp(x) a = Sin(e) b = Mul(e, e) y = Mean(a, b, e) }",
                 "Exp+Sin+Mul+Mean");
    check_fusion("(float[n, k] x, float[m, k] w) => (y) { e = Exp(x) y = Add(e, w) }", "Exp+Add");
    check_fusion("(float[] x) => (y) { s = Sigmoid(x) y = Mul(x, s) }", "Sigmoid+Mul");
}

static void keeps_types_and_attributes(void) {
    check_fusion("(float[40] x, float high) => (y) { a = Selu<alpha = 0.5, gamma = 3.0>(x)"
                 " b = Gelu<approximate = \"tanh\">(a) c = Clip(b, , high) h = Cast<to = 10>(c)"
                 " d = Cast<to = 1>(h) y = Mod<fmod = 1>(x, d) }",
                 "Selu+Gelu+Clip+Cast+Cast+Mod");
    check_fusion("(int8[40] a, int8[40] b) => (y) { s = BitShift<direction = \"RIGHT\">(a, b)"
                 " c = Less(s, b) y = Where(c, s, a) }",
                 "BitShift+Less+Where");
}

static void stores_what_others_read(void) {
    check_fusion("(float[9] x) => (y, e) { e = Exp(x) a = Sin(e) y = Cos(a) }", "Exp Sin+Cos");
    check_fusion("(float[9] x) => (y) { e = Exp(x) s = Softmax(e) y = Add(e, s) }",
                 "Exp Softmax Add");
}

static void leaves_the_host_alone(void) {
    check_fusion("(float[9] x) => (y) { e = Exp(x) host = Sin(e) y = Cos(host) }", "Exp Sin Cos");
}

static void repeats_only_a_few_cheap_steps(void) {
    check_fusion("(float[4, 5] x, float[5] w) => (y) { e = Exp(w) n = Neg(e) y = Add(x, n) }",
                 "Exp Neg+Add");
    check_fusion("(float[n, 5] x, float[1, 5] w) => (y) { e = Exp(w) y = Add(x, e) }", "Exp Add");
    check_fusion("(float[] x, float[5] w) => (y) { e = Exp(w) y = Add(x, e) }", "Exp Add");
    check_fusion("(float[4, 5] x, float[5] w) => (y) { a = Neg(w) b = Mul(a, w) c = Neg(b)"
                 " d = Mul(c, c) e = Neg(d) f = Neg(e) y = Add(x, f) }",
                 "Neg+Mul Neg+Mul+Neg+Neg+Add");
}

static void keeps_what_is_more_than_broadcasting(void) {
    check_fusion("(float[4, 5] x, float[5] w) => (y) { e = Exp(x) y = PRelu(e, w) }", "Exp+PRelu");
    check_fusion("(float[n] x, float[5] w) => (y) { e = Exp(x) y = PRelu(e, w) }", "Exp PRelu");
    check_fusion("(float[5] x, float[n] low) => (y) { e = Exp(x) y = Clip(e, low) }", "Exp Clip");
    check_fusion("(float x, float[1] low) => (y) { e = Exp(x) y = Clip(e, low) }", "Exp Clip");
    check_fusion("(float[5] x) => (y) { e = Exp(x) y = BitCast<to = 6>(e) }", "Exp BitCast");
    check_fusion("(float[5] x) => (y) { e = Exp(x) y = Cast<to = 17>(e) }", "Exp Cast");
}

static void bounds_the_inputs(void) {
    check_fusion("(float a, float b, float c, float d, float e, float f, float g, float h, float i)"
                 " => (y) { p = Add(a, b) q = Sum(p, c, d, e, f, g, h) y = Mul(q, i) }",
                 "Add Sum+Mul");
}

static void puts_views_first(void) {
    lnr_graph *graph = load("(float[2, 2] a, float[2, 2] b, float[2, 2] c) => (y) {"
                            " t = Transpose(c) s = Softmax(b) p = Add(a, s) y = Mul(p, t) }");
    fuse(graph);
    CHECK(lnr_node_is(lnr_node_input(graph->last, 0)->producer, "Transpose"));
    CHECK(lnr_node_is(lnr_node_input(graph->last, 1)->producer, "Softmax"));
    lnr_graph_free(graph);
}

static int count_after_fusing_a_line(int length) {
    lnr_text body = {0};
    lnr_text_append(&body, "(float[3] v0) => (v%d) {", length);
    for (int i = 0; i < length; i++) {
        lnr_text_append(&body, " v%d = Sin(v%d)", i + 1, i);
    }
    lnr_text_append(&body, " }");
    lnr_graph *graph = load(body.characters);
    questions = 0;
    fuse(graph);
    int count = 0;
    LNR_EACH_NODE (node, graph) {
        count++;
    }
    lnr_graph_free(graph);
    lnr_text_release(&body);
    return count;
}

static void heeds_the_taker_in_linear_time(void) {
    CHECK(count_after_fusing_a_line(100 * LNR_CHAIN_STEPS) == 100 && questions == 100);
    most_steps = LNR_CHAIN_STEPS / 4;
    CHECK(count_after_fusing_a_line(10 * LNR_CHAIN_STEPS) <= 41);
    most_steps = 0;
    CHECK(count_after_fusing_a_line(1000) == 1000 && questions <= 5000);
    most_steps = LNR_CHAIN_STEPS;
}

int main(void) {
    RUN(fuses_lines_trees_and_diamonds);
    RUN(keeps_types_and_attributes);
    RUN(stores_what_others_read);
    RUN(leaves_the_host_alone);
    RUN(repeats_only_a_few_cheap_steps);
    RUN(keeps_what_is_more_than_broadcasting);
    RUN(bounds_the_inputs);
    RUN(puts_views_first);
    RUN(heeds_the_taker_in_linear_time);
    return check_finish();
}
