// Runs a session in a context that it lends, with or without a state and a profile.

#include "api/session.h"
#include "base/float_mode.h"

static lnr_status *run_in(lnr_context *context, const lnr_run_options *options,
                          const lnr_binding *inputs, size_t input_count, lnr_binding *outputs,
                          size_t output_count, lnr_run *run) {
    lnr_state *state = options->state;
    if (!state) {
        return lnr_context_run(context, run, inputs, input_count, outputs, output_count);
    }
    if (atomic_exchange(&state->is_running, true)) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "the state is in another run: each thread needs a state of its own");
    }
    lnr_status *status = lnr_context_carry_on(context, run, state->carries, state->count, inputs,
                                              input_count, outputs, output_count);
    state->is_running = false;
    return status;
}

static lnr_status *check_options(const lnr_session *session, const lnr_run_options *options) {
    if (options->size != sizeof *options) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "the run's options have the size %zu, but this library knows only %zu",
                        options->size, sizeof *options);
    }
    return options->state && options->state->session != session
               ? lnr_fail(LNR_INVALID_ARGUMENT, "the state is another session's")
               : NULL;
}

lnr_status *lnr_session_run_with(lnr_session *session, const lnr_run_options *options,
                                 const lnr_binding *inputs, size_t input_count,
                                 lnr_binding *outputs, size_t output_count) {
    LNR_REQUIRE(session);
    LNR_REQUIRE(options);
    if (input_count) {
        LNR_REQUIRE(inputs);
    }
    if (output_count) {
        LNR_REQUIRE(outputs);
    }
    LNR_TRY(check_options(session, options));
    lnr_context *context;
    LNR_TRY(lnr_context_borrow(&session->contexts, &session->program, &context));
    lnr_run run = {.should_stop = options->should_stop, .stop_context = options->context};
    lnr_float_mode callers_mode = lnr_float_mode_set(LNR_STANDARD_MODE);
    lnr_status *status = options->profile ? lnr_profile_begin(session, context, &run) : NULL;
    status = status ? status
                    : run_in(context, options, inputs, input_count, outputs, output_count, &run);
    lnr_float_mode_set(callers_mode);
    lnr_context_return(&session->contexts, context);
    if (status) {
        lnr_profile_free(run.observer);
    } else if (options->profile) {
        *options->profile = run.observer;
    }
    return status;
}

lnr_status *lnr_session_run(lnr_session *session, const lnr_binding *inputs, size_t input_count,
                            lnr_binding *outputs, size_t output_count) {
    return lnr_session_run_with(session, &(lnr_run_options){sizeof(lnr_run_options)}, inputs,
                                input_count, outputs, output_count);
}

lnr_status *lnr_state_run(lnr_state *state, const lnr_binding *inputs, size_t input_count,
                          lnr_binding *outputs, size_t output_count) {
    LNR_REQUIRE(state);
    return lnr_session_run_with(state->session, &(lnr_run_options){sizeof(lnr_run_options), state},
                                inputs, input_count, outputs, output_count);
}

lnr_status *lnr_session_profile(lnr_session *session, const lnr_binding *inputs, size_t input_count,
                                lnr_profile **profile) {
    LNR_REQUIRE(profile);
    return lnr_session_run_with(session,
                                &(lnr_run_options){sizeof(lnr_run_options), .profile = profile},
                                inputs, input_count, NULL, 0);
}
