// Plug-ins, devices and the tensors on them, through the public interface.

#include <math.h>

#include "api/common.h"
#include "lanner/graph.h"

#define TOY LANNER_PLUGIN_DIR "/toy.so"

static lnr_device *device_named(const char *name) {
    lnr_device *device = NULL;
    CHECK_OK(lnr_device_find(name, &device));
    return device;
}

static bool says(const char *actual, const char *expected) {
    return actual && strcmp(actual, expected) == 0;
}

static void refuses_what_is_no_plugin(void) {
    lnr_device *device;
    CHECK_FAILS(lnr_device_find("toy", &device), LNR_INVALID_ARGUMENT, "cpu, reference, cuda");
    CHECK_FAILS(lnr_plugin_load(NULL), LNR_INVALID_ARGUMENT, "empty");
    CHECK_FAILS(lnr_plugin_load("/nowhere/x.so"), LNR_NO_SUCH_DEVICE, "the plug-in /nowhere/x.so");
    CHECK_FAILS(lnr_plugin_load(DIGITS_MODEL), LNR_NO_SUCH_DEVICE, "digits.onnx");
    CHECK_FAILS(lnr_plugin_load("libm.so.6"), LNR_INVALID_FILE, "no function lnr_plugin_entry");
    CHECK_FAILS(lnr_plugin_load(LANNER_PLUGIN_DIR "/toy_of_the_future.so"), LNR_UNSUPPORTED,
                "for version 1000");
}

static void finds_a_plugins_devices(void) {
    CHECK_OK(lnr_plugin_load(TOY));
    CHECK_OK(lnr_plugin_load(TOY));
    CHECK(says(lnr_backend_property(5, "name"), "toy"));
    CHECK(says(lnr_backend_property(5, "provider"), "ToyExecutionProvider"));
    CHECK(!lnr_backend_property(6, "name") && !lnr_backend_property(SIZE_MAX, "name"));
    size_t count = 0;
    CHECK_OK(lnr_device_count("toy", &count));
    CHECK(count == 2);
    CHECK(device_named("toy") == device_named("toy:0"));
    CHECK(device_named("toy") == device_named("toy:cpu"));

    lnr_device *second = device_named("toy:1");
    CHECK(says(lnr_device_property(second, "name"), "toy:1"));
    CHECK(says(lnr_device_property(second, "description"), "Second toy"));
    CHECK(says(lnr_device_property(second, "memory"), "1073741824"));
    CHECK(says(lnr_device_property(device_named("cpu"), "kind"), "host"));
    CHECK(says(lnr_device_operator(second, 1), "Add") && !lnr_device_operator(second, 100));
    const char *wrong[] = {"toy:2", "toy:", "toy:-1", "toy:1x", "toy:99999999999999999999"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        CHECK_FAILS(lnr_device_find(wrong[i], &second), LNR_NO_SUCH_DEVICE, "toy:0 to toy:1");
    }
}

static lnr_tensor *vector_on(const char *device, int64_t size) {
    lnr_tensor *tensor = NULL;
    CHECK_OK(lnr_tensor_create_on(device_named(device), LNR_FLOAT32, 1, &size, &tensor));
    return tensor;
}

static void copies_between_devices(void) {
    const char *route[] = {"cpu", "toy:0", "toy:0", "toy:1", "reference"};
    lnr_tensor *last = vector_on("cpu", 3);
    lnr_tensor_set(last, 1, 7);
    for (size_t i = 0; i < sizeof route / sizeof *route; i++) {
        lnr_tensor *next = vector_on(route[i], 3);
        CHECK_OK(lnr_tensor_copy(next, last));
        lnr_tensor_free(last);
        last = next;
    }
    CHECK(!lnr_tensor_device(last) && lnr_tensor_get(last, 1) == 7);

    // Its buffer has been used before.
    lnr_tensor *zeros = vector_on("toy", 3), *longer = vector_on("toy", 4);
    CHECK_OK(lnr_tensor_copy(last, zeros));
    CHECK(lnr_tensor_get(last, 1) == 0);
    CHECK_FAILS(lnr_tensor_copy(longer, zeros), LNR_INVALID_ARGUMENT, "float32 [3] cannot be");
    lnr_tensor_free(last);
    lnr_tensor_free(zeros);
    lnr_tensor_free(longer);
}

static void keeps_the_host_out_of_a_devices_tensor(void) {
    lnr_tensor *tensor = vector_on("toy", 3), *strings;
    lnr_tensor_set(tensor, 0, 1);
    CHECK(lnr_tensor_device(tensor) == device_named("toy"));
    CHECK(!lnr_tensor_data(tensor) && isnan(lnr_tensor_get(tensor, 0)));
    CHECK_FAILS(lnr_tensor_save(tensor, "never.npy"), LNR_INVALID_ARGUMENT, "copy it to the host");
    CHECK_FAILS(lnr_tensor_create_on(device_named("toy"), LNR_STRING, 0, NULL, &strings),
                LNR_INVALID_ARGUMENT, "only be on the host");

    lnr_graph *graph;
    lnr_value *value;
    CHECK_OK(lnr_graph_create(&graph));
    CHECK_FAILS(lnr_build_constant(graph, NULL, tensor, &value), LNR_INVALID_ARGUMENT, "the host");
    lnr_attribute attributes[] = {{"value", LNR_ATTRIBUTE_TENSOR, .tensor = tensor}, {0}};
    CHECK_FAILS(lnr_build(graph, "Constant", NULL, 0, attributes, &value, 1), LNR_INVALID_ARGUMENT,
                "the host");
    lnr_graph_free(graph);
    lnr_tensor_free(tensor);
}

static lnr_session *session_on_toy(const char *text) {
    lnr_graph *graph = NULL;
    lnr_options *options = NULL;
    lnr_session *session = NULL;
    CHECK_OK(lnr_graph_load_memory(text, strlen(text), &graph));
    CHECK_OK(lnr_options_create(&options));
    CHECK_OK(lnr_options_set(options, "device", "toy"));
    CHECK_OK(lnr_options_set(options, "tune", "on"));
    CHECK_OK(lnr_session_create(graph, options, &session));
    lnr_options_free(options);
    lnr_graph_free(graph);
    return session;
}

// "a" is the host's result, which only an upload reads, and "y" is asked for three times.
static void gives_results_where_they_are_wanted(void) {
    lnr_session *session = session_on_toy(
        "<ir_version: 10, opset_import: [\"\": 21]> main (float[n] x) => (float[n] a, float[n] y)"
        "{ a = Neg(x) b = Relu(a) c = Add(b, b) y = Add(c, a) }");
    lnr_device *toy = device_named("toy");
    lnr_tensor *x = vector_on("toy", 2), *given = vector_on("toy", 2), *host = vector_on("cpu", 2);
    for (int turn = 1; session && turn < 5; turn++) {
        lnr_tensor_set(host, 1, -turn);
        CHECK_OK(lnr_tensor_copy(x, host));
        lnr_binding outputs[] = {{"a", NULL, toy}, {"y", NULL, toy}, {"y"}, {"y", given}};
        CHECK_OK(lnr_session_run(session, &(lnr_binding){"x", x}, 1, outputs, 4));
        for (int i = 0; i < 4; i++) {
            CHECK(lnr_tensor_device(outputs[i].tensor) == (i == 2 ? NULL : toy));
            CHECK_OK(lnr_tensor_copy(host, outputs[i].tensor));
            CHECK(lnr_tensor_get(host, 1) == (i ? 3 * turn : turn));
            lnr_tensor_free(i < 3 ? outputs[i].tensor : NULL);
        }
    }

    lnr_profile *steps = NULL;
    CHECK_OK(lnr_session_list_steps(session, &steps));
    CHECK(lnr_profile_step_count(steps) == 6);
    CHECK(says(lnr_profile_text(steps, 0, "device"), "cpu"));
    CHECK(lnr_profile_number(steps, 0, "fallback") == 1);
    CHECK(says(lnr_profile_text(steps, 2, "device"), "toy:0"));
    CHECK(says(lnr_session_property(session, "device"), "toy:0"));
    lnr_profile_free(steps);
    lnr_session_free(session);
    lnr_tensor_free(x);
    lnr_tensor_free(given);
    lnr_tensor_free(host);
}

int main(void) {
    unsetenv("LANNER_PLUGINS");
    RUN(refuses_what_is_no_plugin);
    RUN(finds_a_plugins_devices);
    RUN(copies_between_devices);
    RUN(keeps_the_host_out_of_a_devices_tensor);
    RUN(gives_results_where_they_are_wanted);
    return check_finish();
}
