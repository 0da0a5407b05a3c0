// Loads a model, runs it for all its outputs, and says how it runs.

#include "session.h"

#include <stdlib.h>

#include "placement.h"
#include "text.h"

lnr_options *session_options(const arguments *given) {
    lnr_options *options = NULL;
    check(lnr_options_create(&options));
    for (size_t i = 0; i < given->setting_count; i++) {
        check(lnr_options_set(options, given->settings[i].key, given->settings[i].value));
    }
    return options;
}

lnr_session *session_load(const arguments *given) {
    lnr_options *options = session_options(given);
    lnr_session *session = NULL;
    check(lnr_session_load(given->model, options, &session));
    lnr_options_free(options);
    return session;
}

void session_close(lnr_session *session) {
    const char *warning = lnr_session_property(session, "warning");
    if (*warning) {
        fputs("lanner: ", stderr);
        print_safely(stderr, warning);
        fputc('\n', stderr);
    }
    lnr_session_free(session);
}

lnr_binding *session_run(lnr_session *session, const feed *fed) {
    size_t count = lnr_session_output_count(session);
    lnr_binding *outputs = allocate(count, sizeof *outputs);
    for (size_t i = 0; i < count; i++) {
        outputs[i].name = lnr_port_name(lnr_session_output(session, i));
    }
    feed_check(fed, lnr_session_run(session, fed->inputs, fed->count, outputs, count));
    return outputs;
}

void session_free_outputs(const lnr_session *session, lnr_binding *outputs) {
    for (size_t i = 0; i < lnr_session_output_count(session); i++) {
        lnr_tensor_free(outputs[i].tensor);
    }
    free(outputs);
}

static long count_threads(const lnr_session *session) {
    return strtol(lnr_session_property(session, "threads"), NULL, 10);
}

void session_print(const lnr_session *session, const arguments *given) {
    long threads = count_threads(session);
    print_safely(stdout, given->model);
    printf(" on %s (", lnr_session_property(session, "device"));
    print_safely(stdout, is_host(given->device)
                             ? lnr_session_property(session, "isa")
                             : lnr_device_property(given->device, "description"));
    printf("), %ld thread%s\n", threads, threads == 1 ? "" : "s");
}

void session_to_json(const lnr_session *session, const arguments *given, json *out) {
    json_string(out, "model", given->model);
    json_string(out, "device", lnr_session_property(session, "device"));
    json_string(out, "isa", lnr_session_property(session, "isa"));
    json_integer(out, "threads", count_threads(session));
}
