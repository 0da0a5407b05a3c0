// States: what a session's runs carry from one to the next, for one stream or conversation.

#include "api/session.h"
#include "base/memory.h"

static lnr_status *add_carry(lnr_state *state, const char *output_name, const char *input_name) {
    const lnr_program *program = &state->session->program;
    int output, input;
    LNR_TRY(lnr_find_port(program, false, output_name, &output));
    LNR_TRY(lnr_find_port(program, true, input_name, &input));
    const lnr_port *from = &program->graph->outputs[output], *to = &program->graph->inputs[input];
    if (from->dtype != to->dtype) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "output \"%s\" is %s, so it cannot feed input \"%s\", which is %s",
                        output_name, lnr_dtype_name(from->dtype), input_name,
                        lnr_dtype_name(to->dtype));
    }
    for (size_t i = 0; i < state->count; i++) {
        if (state->carries[i].input == input) {
            return lnr_fail(LNR_INVALID_ARGUMENT, "input \"%s\" is fed by two outputs", input_name);
        }
    }
    state->carries[state->count++] = lnr_carry_between(program, output, input);
    return NULL;
}

lnr_status *lnr_state_create(lnr_session *session, const char *const *outputs,
                             const char *const *inputs, size_t count, lnr_state **state) {
    LNR_REQUIRE(session);
    LNR_REQUIRE(state);
    if (count) {
        LNR_REQUIRE(outputs);
        LNR_REQUIRE(inputs);
    }
    // A longer list is refused before it overflows this, since it names some input twice.
    size_t most =
        count < lnr_session_input_count(session) ? count : lnr_session_input_count(session);
    lnr_state *created = lnr_allocate_zeroed(1, sizeof *created + most * sizeof(lnr_carry));
    if (!created) {
        return lnr_out_of_memory();
    }
    created->session = session;
    for (size_t i = 0; i < count; i++) {
        lnr_status *status = add_carry(created, outputs[i], inputs[i]);
        if (status) {
            lnr_free(created);
            return status;
        }
    }
    *state = created;
    return NULL;
}

bool lnr_state_grows_in_place(const lnr_state *state, size_t index) {
    return index < state->count && state->carries[index].axis >= 0;
}

void lnr_state_free(lnr_state *state) {
    for (size_t i = 0; state && i < state->count; i++) {
        lnr_carry_release(&state->carries[i]);
    }
    lnr_free(state);
}
