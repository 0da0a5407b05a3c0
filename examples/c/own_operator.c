// Runs a model with an operator of its own, which repeats each element of a vector.

#include <stdio.h>
#include <stdlib.h>

#include <lanner/operator.h>

static const char model[] = "<ir_version: 10, opset_import: [\"\": 22, \"com.example\": 1]>\n"
                            "echo (float[n] x) => (float[m] y) {\n"
                            "    repeated = com.example.Repeat <times = 3> (x)\n"
                            "    y = Neg(repeated)\n"
                            "}\n";

static void check(lnr_status *status) {
    if (status) {
        fprintf(stderr, "%s\n", lnr_status_message(status));
        lnr_status_free(status);
        exit(1);
    }
}

// At load the length is "n", and the output's is "3*n". Before a run both are integers.
static lnr_status *repeat_rule(void *user_data, const lnr_node *node, lnr_rule *rule) {
    (void)user_data;
    const lnr_attribute *times = lnr_node_find_attribute(node, "times");
    if (!times || times->kind != LNR_ATTRIBUTE_INT || times->integer < 1) {
        return lnr_operator_fail("the attribute \"times\" must be a positive integer");
    }
    int rank = lnr_rule_input_rank(rule, 0);
    if (lnr_rule_input_dtype(rule, 0) != LNR_FLOAT32 || (rank != 1 && rank != -1)) {
        return lnr_operator_fail("the input must be a vector of float32");
    }
    if (rank == -1) {
        return lnr_rule_set_output(rule, 0, LNR_FLOAT32, 1, NULL);
    }
    lnr_dim length = lnr_dim_mul(lnr_rule_input_size(rule, 0, 0), (lnr_dim){times->integer, NULL});
    return lnr_rule_set_output(rule, 0, LNR_FLOAT32, 1, &length);
}

// The rule has accepted the node and these shapes, so nothing is left to check.
static lnr_status *repeat_kernel(void *user_data, const lnr_node *node, lnr_work *work) {
    (void)user_data;
    size_t times = (size_t)lnr_node_find_attribute(node, "times")->integer;
    const float *x = lnr_tensor_data(lnr_work_input(work, 0));
    lnr_tensor *output = lnr_work_output(work, 0);
    float *y = lnr_tensor_data(output);
    for (size_t i = 0; i < lnr_tensor_count(output); i++) {
        y[i] = x[i / times];
    }
    return NULL;
}

int main(void) {
    lnr_options *options;
    lnr_session *session;
    check(lnr_options_create(&options));
    check(lnr_options_add_operator(options, "com.example.Repeat", 0, repeat_rule, repeat_kernel,
                                   NULL, NULL));
    check(lnr_session_load_memory(model, sizeof model - 1, options, &session));
    lnr_options_free(options);

    lnr_binding input = {"x", NULL}, output = {"y", NULL};
    check(lnr_tensor_wrap(LNR_FLOAT32, 1, (int64_t[]){2}, (float[]){1, 2}, &input.tensor));
    check(lnr_session_run(session, &input, 1, &output, 1));
    for (size_t i = 0; i < lnr_tensor_count(output.tensor); i++) {
        printf("%g\n", lnr_tensor_get(output.tensor, i));
    }

    lnr_tensor_free(output.tensor);
    lnr_tensor_free(input.tensor);
    lnr_session_free(session);
    return 0;
}
