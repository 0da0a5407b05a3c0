// Runs with options, fixed sizes and a model's metadata, through the public header.

#include "api/common.h"

static const char counter[] =
    "<ir_version: 10, opset_import: [\"\": 21], metadata_props: [\"unit\": \"turns\"]> counter\n"
    "(int64[n] x, int64 turns) => (int64[n] y) {\n"
    "  y = Loop(turns, , x) <body = b (int64 i, bool c, int64[n] v) => (bool d, int64[n] w)\n"
    "    { d = Identity(c) w = Neg(v) }> }";

static bool has_run_out(void *patience) {
    return --*(int *)patience < 0;
}

static void stops_an_endless_loop(void) {
    int patience = 1000;
    int64_t turns = INT64_MAX;
    lnr_session *session = NULL;
    lnr_profile *profile = NULL;
    lnr_binding inputs[] = {{"x", NULL}, {"turns", NULL}}, y = {"y", NULL};
    lnr_run_options options = {sizeof options, NULL, &profile, has_run_out, &patience};
    CHECK_OK(lnr_session_load_memory(counter, strlen(counter), NULL, &session));
    CHECK_OK(lnr_tensor_wrap(LNR_INT64, 1, (int64_t[]){1}, (int64_t[]){7}, &inputs[0].tensor));
    CHECK_OK(lnr_tensor_wrap(LNR_INT64, 0, NULL, &turns, &inputs[1].tensor));
    CHECK_FAILS(lnr_session_run_with(session, &options, inputs, 2, &y, 1), LNR_CANCELLED, "");
    CHECK(!y.tensor && !profile);

    turns = 3, patience = 1000;
    if (CHECK_OK(lnr_session_run_with(session, &options, inputs, 2, &y, 1))) {
        CHECK(*(int64_t *)lnr_tensor_data(y.tensor) == -7 && lnr_profile_step_count(profile) > 0);
    }
    options.size = 0;
    CHECK_FAILS(lnr_session_run_with(session, &options, inputs, 2, &y, 1), LNR_INVALID_ARGUMENT,
                "size");
    lnr_profile_free(profile);
    lnr_tensor_free(y.tensor);
    lnr_tensor_free(inputs[1].tensor);
    lnr_tensor_free(inputs[0].tensor);
    lnr_session_free(session);
}

static void fixes_a_size_and_keeps_the_metadata(void) {
    lnr_options *options = NULL;
    lnr_session *session = NULL;
    CHECK_OK(lnr_options_create(&options));
    CHECK_FAILS(lnr_options_set(options, "size.n", "some"), LNR_INVALID_ARGUMENT, "some");
    CHECK_OK(lnr_options_set(options, "size.n", "5"));
    if (CHECK_OK(lnr_session_load_memory(counter, strlen(counter), options, &session))) {
        const char *value = NULL, *key = lnr_session_metadata(session, 0, &value);
        CHECK(lnr_port_size(lnr_session_input(session, 0), 0) == 5);
        CHECK(key && strcmp(key, "unit") == 0 && strcmp(value, "turns") == 0);
        CHECK(!lnr_session_metadata(session, 1, &value));
        CHECK(strcmp(lnr_session_property(session, "graph_name"), "counter") == 0);
    }
    lnr_session_free(session);
    lnr_options_free(options);
}

int main(void) {
    RUN(stops_an_endless_loop);
    RUN(fixes_a_size_and_keeps_the_metadata);
    return check_finish();
}
