// What the kernels of RNN, GRU and LSTM need to know of a node.

#ifndef LNR_OPS_RECURRENT_H
#define LNR_OPS_RECURRENT_H

#include "ops/fused.h"

// The inputs. Only LSTM has the last two.
enum {
    LNR_RECURRENT_X,
    LNR_RECURRENT_W,
    LNR_RECURRENT_R,
    LNR_RECURRENT_BIAS,
    LNR_RECURRENT_LENGTHS,
    LNR_RECURRENT_INITIAL_H,
    LNR_RECURRENT_INITIAL_C,
    LNR_RECURRENT_PEEPHOLES,
};

#define LNR_RECURRENT_PARAMETERS                                                                   \
    LNR_CHOICE("direction", "forward", "reverse", "bidirectional"), LNR_INT("layout", 0),          \
        LNR_MAYBE("hidden_size", INT), LNR_MAYBE("clip", FLOAT),                                   \
        LNR_MAYBE("activations", STRINGS), LNR_MAYBE("activation_alpha", FLOATS),                  \
        LNR_MAYBE("activation_beta", FLOATS)

// The order of the gates in the weights and biases. The peepholes are for LSTM's first three.
enum { LNR_GRU_UPDATE, LNR_GRU_RESET, LNR_GRU_CANDIDATE };
enum { LNR_LSTM_INPUT, LNR_LSTM_OUTPUT, LNR_LSTM_FORGET, LNR_LSTM_CANDIDATE };

typedef enum lnr_cell_kind { LNR_RNN, LNR_GRU, LNR_LSTM } lnr_cell_kind;

typedef enum lnr_gate_kind {
    LNR_GATE_FUSED, // One of the activations that fused operators have too.
    LNR_GATE_AFFINE,
    LNR_GATE_THRESHOLDED_RELU,
    LNR_GATE_SCALED_TANH,
    LNR_GATE_SOFTSIGN,
    LNR_GATE_SOFTPLUS,
} lnr_gate_kind;

typedef struct lnr_gate_function {
    lnr_gate_kind kind;
    lnr_activation activation; // Its alpha and beta serve every kind.
} lnr_gate_function;

typedef struct lnr_recurrence {
    lnr_cell_kind cell;
    int gates, function_count;
    int states; // They are h and, for LSTM, c.
    int directions;
    bool reverse[2];
    lnr_gate_function functions[2][3]; // The specification's f, g and h, for each direction.
    float clip;                        // On what a gate's function is given. It may be infinite.
    bool batch_first, input_forget, linear_before_reset;
} lnr_recurrence;

// Reads a checked node's attributes, and refuses those that make no sense.
LNR_MUST_USE lnr_status *lnr_recurrence_of(const lnr_node *node, lnr_recurrence *recurrence);

// X, Y or a state, with its batch second to last whatever the layout. An absent one has no data.
lnr_view lnr_recurrence_view(const lnr_recurrence *recurrence, const lnr_view *view);

// Refuses a sequence that is longer than X, or negative. `lengths` may be NULL.
LNR_MUST_USE lnr_status *lnr_recurrence_check_lengths(const lnr_view *lengths, int64_t steps);

static inline int64_t lnr_recurrence_length(const lnr_view *lengths, int64_t item, int64_t steps) {
    return lengths ? ((const int32_t *)lengths->data)[item] : steps;
}

#endif
