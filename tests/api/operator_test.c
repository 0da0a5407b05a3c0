// Operators of the caller's own, through the public headers.

#include "lanner/operator.h"

#include "api/common.h"

static const char model[] = "<ir_version: 10, opset_import: [\"\": 22, \"my\": 1]>\n"
                            "main (float[n] x) => (float[m] y) { y = my.Op(x) }";

// What the operator is to do, and what has happened to it.
typedef struct script {
    lnr_dtype dtype;
    int rank;
    const lnr_dim *shape;
    const int64_t *made; // The kernel's own idea of the length.
    float fill;
    int releases;
} script;

static lnr_status *rule_by_script(void *user_data, const lnr_node *node, lnr_rule *rule) {
    const script *self = user_data;
    CHECK(!lnr_node_find_attribute(node, "absent"));
    CHECK(lnr_rule_input_dtype(rule, 1) == LNR_UNKNOWN_DTYPE && lnr_rule_input_rank(rule, 1) == -1);
    CHECK(lnr_rule_input_size(rule, 0, 1).value == -1);
    CHECK_OK(lnr_rule_set_output(rule, 1, LNR_INT8, 0, NULL));
    return self->dtype ? lnr_rule_set_output(rule, 0, self->dtype, self->rank, self->shape) : NULL;
}

static lnr_status *work_by_script(void *user_data, const lnr_node *node, lnr_work *work) {
    const script *self = user_data;
    CHECK(lnr_work_input(work, 0) && !lnr_work_input(work, 1) && !lnr_work_output(work, 1));
    if (self->fill < 0) {
        return lnr_operator_fail("%s cannot fill with %g", lnr_node_operator(node), self->fill);
    }
    lnr_status *status = self->made ? lnr_work_make_output(work, 0, 1, self->made) : NULL;
    lnr_tensor *output = lnr_work_output(work, 0);
    for (size_t i = 0; output && i < lnr_tensor_count(output); i++) {
        lnr_tensor_set(output, i, self->fill);
    }
    return status;
}

static void count_release(void *user_data) {
    ((script *)user_data)->releases++;
}

static lnr_status *add(lnr_options *options, const char *name, unsigned flags, script *self) {
    return lnr_options_add_operator(options, name, flags, rule_by_script, work_by_script, self,
                                    count_release);
}

static lnr_status *load(script *self, unsigned flags, lnr_session **session) {
    lnr_options *options = NULL;
    CHECK_OK(lnr_options_create(&options));
    CHECK_OK(add(options, "my.Op", flags, self));
    lnr_status *status = lnr_session_load_memory(model, sizeof model - 1, options, session);
    lnr_options_free(options);
    return status;
}

// Gives the sum of the output.
static lnr_status *run(lnr_session *session, double *sum) {
    lnr_binding input = {"x", NULL}, output = {"y", NULL};
    CHECK_OK(lnr_tensor_create(LNR_FLOAT32, 1, (int64_t[]){2}, &input.tensor));
    lnr_status *status = lnr_session_run(session, &input, 1, &output, 1);
    *sum = 0;
    for (size_t i = 0; !status && i < lnr_tensor_count(output.tensor); i++) {
        *sum += lnr_tensor_get(output.tensor, i);
    }
    lnr_tensor_free(output.tensor);
    lnr_tensor_free(input.tensor);
    return status;
}

static lnr_status *load_and_run(script self, unsigned flags) {
    lnr_session *session = NULL;
    double sum;
    lnr_status *status = load(&self, flags, &session);
    status = status ? status : run(session, &sum);
    lnr_session_free(session);
    CHECK(self.releases == 1);
    return status;
}

static const lnr_dim three[] = {{3}};

static void each_session_keeps_its_own_operator(void) {
    script first = {LNR_FLOAT32, 1, three, .fill = 1};
    script second = {LNR_FLOAT32, 1, NULL, (int64_t[]){5}, .fill = 2};
    lnr_session *a = NULL, *b = NULL;
    double sum;
    CHECK_OK(load(&first, 0, &a));
    CHECK_OK(load(&second, LNR_OPERATOR_SIZED_BY_DATA, &b));
    CHECK(CHECK_OK(run(a, &sum)) && sum == 3);
    CHECK(lnr_port_size(lnr_session_output(a, 0), 0) == 3 && first.releases == 0);
    lnr_session_free(a);
    CHECK(first.releases == 1 && second.releases == 0);
    CHECK(CHECK_OK(run(b, &sum)) && sum == 10);
    lnr_session_free(b);
    CHECK(second.releases == 1);
}

static void a_later_operator_does_not_reach_an_earlier_session(void) {
    script earlier = {LNR_FLOAT32, 1, three}, later = {0};
    lnr_options *options = NULL;
    lnr_session *session = NULL;
    CHECK_OK(lnr_options_create(&options));
    CHECK_OK(add(options, "my.Op", 0, &earlier));
    CHECK_OK(lnr_session_load_memory(model, sizeof model - 1, options, &session));
    CHECK_OK(add(options, "my.Other", 0, &later));
    lnr_options_free(options);
    CHECK(earlier.releases == 0 && later.releases == 1);
    lnr_session_free(session);
    CHECK(earlier.releases == 1);
}

static void refuses_a_wrong_operator(void) {
    script self = {0};
    lnr_options *options = NULL;
    CHECK_OK(lnr_options_create(&options));
    CHECK_OK(add(options, "my.Op", 0, &self));
    CHECK_FAILS(add(options, "my.Op", 0, &self), LNR_INVALID_ARGUMENT, "added already");
    CHECK_FAILS(add(options, "Relu", 0, &self), LNR_INVALID_ARGUMENT, "is built in");
    CHECK_FAILS(add(options, "lanner.New", 0, &self), LNR_INVALID_ARGUMENT, "domain of your own");
    CHECK_FAILS(add(options, "my.New", 6, &self), LNR_INVALID_ARGUMENT, "unknown flags 0x6");
    CHECK_FAILS(lnr_options_add_operator(options, "my.New", 0, NULL, work_by_script, NULL, NULL),
                LNR_INVALID_ARGUMENT, "rule is NULL");
    lnr_options_free(options);
    CHECK(self.releases == 1);
}

static void holds_an_operator_to_its_contract(void) {
    enum { SIZED = LNR_OPERATOR_SIZED_BY_DATA };
    lnr_graph *other = NULL;
    CHECK_OK(lnr_graph_create(&other));
    lnr_dim foreign = lnr_graph_unknown_dim(other);
    const struct {
        script self;
        unsigned flags;
        const char *words;
    } faults[] = {
        {{LNR_FLOAT32, 1, three, .fill = -1}, 0, "node \"y\" (my.Op): my.Op cannot fill with -1"},
        {{0}, 0, "gave output 0 no type"},
        {{LNR_SEQUENCE, 1}, 0, "sequence is no type of a tensor"},
        {{LNR_FLOAT32, 99}, 0, "the rank is 99"},
        {{LNR_FLOAT32, 1, (lnr_dim[]){{-2}}}, 0, "axis 0 has the size -2"},
        {{LNR_FLOAT32, 1, &foreign}, 0, "from another graph"},
        {{LNR_FLOAT32, 1}, 0, "must have known sizes"},
        {{LNR_FLOAT32, -1}, 0, "must have known sizes"},
        {{LNR_FLOAT32, 1, three, (int64_t[]){4}}, 0, "the shape [4], but it must be [3]"},
        {{LNR_FLOAT32, 1, three, (int64_t[]){4}}, SIZED, "agree with the float32 [3]"},
        {{LNR_FLOAT32, 1}, SIZED, "did not make output 0"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        CHECK_FAILS(load_and_run(faults[i].self, faults[i].flags), LNR_OPERATOR_FAILED,
                    faults[i].words);
    }
    lnr_graph_free(other);
}

int main(void) {
    RUN(each_session_keeps_its_own_operator);
    RUN(a_later_operator_does_not_reach_an_earlier_session);
    RUN(refuses_a_wrong_operator);
    RUN(holds_an_operator_to_its_contract);
    return check_finish();
}
