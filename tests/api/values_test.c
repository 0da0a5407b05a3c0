// Strings, sequences, maps and optionals through the public headers: who owns what, and what is
// refused. Each result is read after its session and its inputs are gone.

#include "api/common.h"

#define MODEL(graph) "<ir_version: 10, opset_import: [\"\": 22, \"ai.onnx.ml\": 3]> main " graph

// The caller's tensors, which a test frees all at once.
static lnr_tensor *inputs[32];
static size_t input_count;

static void free_inputs(void) {
    while (input_count > 0) {
        lnr_tensor_free(inputs[--input_count]);
    }
}

static lnr_tensor *vector(lnr_dtype dtype, int64_t count, const void *elements) {
    CHECK_OK(lnr_tensor_create(dtype, 1, &count, &inputs[input_count]));
    memcpy(lnr_tensor_data(inputs[input_count]), elements, (size_t)count * lnr_dtype_size(dtype));
    return inputs[input_count++];
}

#define VECTOR(dtype, type, ...)                                                                   \
    vector(dtype, sizeof((type[]){__VA_ARGS__}) / sizeof(type), (type[]){__VA_ARGS__})
#define FLOATS(...) VECTOR(LNR_FLOAT32, float, __VA_ARGS__)
#define INTEGERS(...) VECTOR(LNR_INT64, int64_t, __VA_ARGS__)
#define STRINGS(...) VECTOR(LNR_STRING, lnr_string, __VA_ARGS__)
#define ITEMS(dtype, ...) VECTOR(dtype, lnr_tensor *, __VA_ARGS__)

static const lnr_tensor *item(const lnr_tensor *container, size_t index) {
    return ((lnr_tensor **)lnr_tensor_data(container))[index];
}

static bool says(const lnr_tensor *strings, size_t index, const char *text) {
    lnr_string string = ((const lnr_string *)lnr_tensor_data(strings))[index];
    return string.size == strlen(text) && memcmp(string.data, text, string.size) == 0;
}

// Runs a model from "x" to "y" twice, in a session of its own. `y` may hold a tensor to fill.
static lnr_status *run(const char *model, lnr_tensor *x, lnr_tensor **y) {
    lnr_session *session = NULL;
    lnr_binding input = {"x", x}, outputs[] = {{"y", NULL}, {"y", *y}};
    lnr_status *status = lnr_session_load_memory(model, strlen(model), NULL, &session);
    if (!status) {
        lnr_status_free(lnr_session_run(session, &input, 1, outputs, 2));
        lnr_tensor_free(outputs[0].tensor);
        status = lnr_session_run(session, &input, 1, &outputs[1], 1);
    }
    lnr_session_free(session);
    free_inputs();
    *y = outputs[1].tensor;
    return status;
}

static void strings_outlive_their_sources(void) {
    const char *model = MODEL("(string[n] x) => (string[m] y) <string[1] mark = {\"!\"}> {"
                              "  marked = StringConcat(x, mark)"
                              "  y = Concat<axis = 0>(x, marked, mark) }");
    lnr_tensor *y = NULL;
    char text[] = "abc";
    CHECK_OK(run(model, STRINGS({text, 2}, {NULL, 0}), &y));
    text[0] = 'z';
    CHECK(says(y, 0, "ab") && says(y, 1, "") && says(y, 2, "ab!") && says(y, 4, "!"));
    CHECK_FAILS(run(model, STRINGS({text, 2}), &y), LNR_INVALID_ARGUMENT, "must be string [3]");
    CHECK_FAILS(run(model, STRINGS({NULL, 2}, {text, 1}), &y), LNR_INVALID_ARGUMENT, "is NULL");
    CHECK_OK(run(model, STRINGS({text, 3}, {text, 1}), &y));
    CHECK(says(y, 0, "zbc") && says(y, 3, "z!"));
    lnr_tensor_free(y);
}

// Appends to a sequence each of its first three items, doubled.
static const char doubling[] =
    MODEL("(seq(string[]) x) => (seq(string[]) y) <int64 three = {3}> {"
          "  y = Loop(three, , x) <body = step (int64 i, bool go, seq(string[]) s)"
          "    => (bool go, seq(string[]) t) {"
          "    once = SequenceAt(x, i) twice = StringConcat(once, once)"
          "    t = SequenceInsert(s, twice) }> }");

static void sequences_pass_through_a_loop(void) {
    lnr_tensor *y = NULL, *a = STRINGS({"a", 1}), *bc = STRINGS({"b", 1}, {"c", 1});
    CHECK_OK(run(doubling, ITEMS(LNR_SEQUENCE, a, bc, a), &y));
    CHECK(lnr_tensor_count(y) == 6 && says(item(y, 1), 1, "c") && says(item(y, 4), 1, "cc"));
    lnr_tensor *again = NULL;
    CHECK_OK(run(doubling, y, &again));
    lnr_tensor_free(y);
    CHECK(lnr_tensor_count(again) == 9 && says(item(again, 5), 0, "aa"));
    lnr_tensor_free(again);
}

static void maps_go_in_and_come_out(void) {
    lnr_tensor *y = NULL;
    CHECK_OK(run(MODEL("(map(int64, float) x) => (seq(map(string, float)) y) {"
                       "  row = ai.onnx.ml.DictVectorizer<int64_vocabulary = [7, 8]>(x)"
                       "  y = ai.onnx.ml.ZipMap<classlabels_strings = [\"p\", \"q\"]>(row) }"),
                 ITEMS(LNR_MAP, INTEGERS(8, 9), FLOATS(1.5F, 2)), &y));
    const lnr_tensor *keys = item(item(y, 0), 0), *values = item(item(y, 0), 1);
    CHECK(says(keys, 1, "q") && lnr_tensor_get(values, 0) == 0 && lnr_tensor_get(values, 1) == 1.5);
    lnr_tensor_free(y);
}

static void optionals_may_be_left_out(void) {
    const char *model =
        MODEL("(optional(seq(float[])) x) => (optional(seq(float[])) y) { y = Identity(x) }");
    lnr_tensor *empty = NULL, *full = NULL;
    CHECK_OK(run(model, NULL, &empty));
    CHECK_OK(run(model, ITEMS(LNR_OPTIONAL, ITEMS(LNR_SEQUENCE, FLOATS(4, 5))), &full));
    CHECK(lnr_tensor_dtype(empty) == LNR_OPTIONAL && lnr_tensor_count(empty) == 0);
    CHECK(lnr_tensor_get(item(item(full, 0), 0), 1) == 5);
    lnr_tensor_free(empty);
    lnr_tensor_free(full);
}

static void refuse(const char *model, lnr_tensor *x, const char *words) {
    lnr_tensor *y = NULL;
    CHECK_FAILS(run(model, x, &y), LNR_INVALID_ARGUMENT, words);
    CHECK(!y);
}

static void refuses_what_is_malformed(void) {
    refuse(doubling, ITEMS(LNR_SEQUENCE, STRINGS({"a", 1})), "iteration 1");
    refuse(doubling, ITEMS(LNR_SEQUENCE, STRINGS({"a", 1}), NULL),
           "item 1 of the sequence is NULL");
    refuse(doubling, ITEMS(LNR_SEQUENCE, FLOATS(1)), "is float32, but must be string");
    refuse(doubling, ITEMS(LNR_SEQUENCE, STRINGS({NULL, 1})), "its data is NULL");
    lnr_tensor *cycle = ITEMS(LNR_SEQUENCE, NULL);
    *(lnr_tensor **)lnr_tensor_data(cycle) = cycle;
    refuse(doubling, cycle, "is sequence, but must be string");

    const char *map = MODEL("(map(int64, float) x) => (map(int64, float) y) { y = Identity(x) }");
    refuse(map, ITEMS(LNR_MAP, INTEGERS(1)), "must be");
    refuse(map, ITEMS(LNR_MAP, INTEGERS(1), NULL), "two vectors of one length");
    refuse(map, ITEMS(LNR_MAP, INTEGERS(1, 2), FLOATS(1)), "two vectors of one length");
    refuse(map, ITEMS(LNR_MAP, FLOATS(1), FLOATS(1)), "is float32, but must be int64");

    const char *optional =
        MODEL("(optional(float[]) x) => (float[] y) { y = OptionalGetElement(x) }");
    refuse(optional, NULL, "the optional is empty");
    refuse(optional, FLOATS(1), "the model takes optional");
    refuse(optional, ITEMS(LNR_OPTIONAL, FLOATS(1), FLOATS(2)), "one item or none");
}

int main(void) {
    RUN(strings_outlive_their_sources);
    RUN(sequences_pass_through_a_loop);
    RUN(maps_go_in_and_come_out);
    RUN(optionals_may_be_left_out);
    RUN(refuses_what_is_malformed);
    return check_finish();
}
