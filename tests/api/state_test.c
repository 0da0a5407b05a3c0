// States and quantizers, through the public headers.

#include "api/common.h"
#include "lanner/quantize.h"

static void appends_in_place(void) {
    static const char text[] = "<ir_version: 10, opset_import: [\"\": 21]> main\n"
                               "(float[2, n] past, float[2, 1] x) => (float[2, m] longer)\n"
                               "{ longer = Concat<axis=1>(past, x) }";
    lnr_session *session = NULL;
    lnr_state *state = NULL;
    lnr_tensor *x = NULL;
    const char *output = "longer", *input = "past";
    CHECK_OK(lnr_session_load_memory(text, strlen(text), NULL, &session));
    CHECK_FAILS(lnr_state_create(session, &input, &input, 1, &state), LNR_INVALID_ARGUMENT, "past");
    CHECK_OK(lnr_state_create(session, &output, &input, 1, &state));
    CHECK(lnr_state_grows_in_place(state, 0) && !lnr_state_grows_in_place(state, 1));
    CHECK_OK(lnr_tensor_wrap(LNR_FLOAT32, 2, (int64_t[]){2, 1}, (float[]){3, 4}, &x));

    lnr_binding fed = {"x", x}, result = {"longer", NULL};
    CHECK_OK(lnr_state_run(state, &fed, 1, NULL, 0));
    CHECK_FAILS(lnr_state_run(state, NULL, 0, NULL, 0), LNR_INVALID_ARGUMENT, "\"x\"");
    if (CHECK_OK(lnr_state_run(state, &fed, 1, &result, 1))) {
        const float *found = lnr_tensor_data(result.tensor);
        CHECK(lnr_tensor_count(result.tensor) == 4 && found[1] == 3 && found[2] == 4);
    }
    lnr_tensor_free(result.tensor);
    lnr_tensor_free(x);
    lnr_state_free(state);
    lnr_session_free(session);
}

static bool go_on_until(void *last, size_t done, size_t total) {
    return CHECK(done <= total) && done != *(size_t *)last;
}

static void quantizes_or_is_cancelled(void) {
    lnr_graph *graph = NULL, *quantized = NULL;
    lnr_binding image = {"image", NULL};
    CHECK_OK(lnr_graph_load(DIGITS_MODEL, &graph));
    CHECK_OK(lnr_tensor_load(DIGITS_SAMPLE, &image.tensor));
    for (size_t last = 2; last <= 2000; last *= 1000) {
        lnr_quantizer *quantizer = NULL;
        CHECK_OK(lnr_quantizer_create(graph, "static", &quantizer));
        CHECK_FAILS(lnr_quantizer_set(quantizer, "bits", "4"), LNR_INVALID_ARGUMENT, "block_size");
        CHECK_FAILS(lnr_quantizer_finish(quantizer, NULL, NULL, &quantized), LNR_INVALID_ARGUMENT,
                    "calibrate");
        CHECK_OK(lnr_quantizer_calibrate(quantizer, &image, 1));
        CHECK_FAILS(lnr_quantizer_finish(quantizer, go_on_until, &last, &quantized),
                    last == 2 ? LNR_CANCELLED : LNR_OK, "");
        CHECK_FAILS(lnr_quantizer_calibrate(quantizer, &image, 1), LNR_INVALID_ARGUMENT,
                    "finished");
        lnr_quantizer_free(quantizer);
    }
    CHECK(quantized && 2 * lnr_graph_weight_bytes(quantized) < lnr_graph_weight_bytes(graph));
    lnr_graph_free(quantized);
    lnr_graph_free(graph);
    lnr_tensor_free(image.tensor);
}

int main(void) {
    RUN(appends_in_place);
    RUN(quantizes_or_is_cancelled);
    return check_finish();
}
