// The arguments of the kernels for chains of element-wise operators.

#ifndef LNR_BACKENDS_GPU_KERNELS_CHAIN_H
#define LNR_BACKENDS_GPU_KERNELS_CHAIN_H

#define CHAIN_GROUP 128
#define CHAIN_INPUTS 8
#define CHAIN_RANK 10

// With these, a launch's arguments fit the 1024 bytes that every device allows.
#define CHAIN_INSTRUCTIONS 36

#define INTERPRETER_REGISTERS 8
#define INTERPRETER_LANES 4 // The neighbours in a row that one work-item computes.

// The two low bits of an element type are the logarithm of its size.
enum {
    TYPE_UINT8,
    TYPE_UINT16,
    TYPE_UINT32,
    TYPE_UINT64,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_BOOL,
    TYPE_FLOAT16,
    TYPE_FLOAT32,
    TYPE_BFLOAT16 = 13,
};

#define TYPE_SIZE(type) (1 << ((type) & 3))

// Where each field of an instruction's code starts. The formula has eight bits, and the rest four.
enum {
    FIELD_FORMULA = 0,
    FIELD_TYPE = 8,    // Of the result.
    FIELD_SOURCE = 12, // The type of the last operand.
    FIELD_A = 16,      // The operands' registers. For a load, the number of the input.
    FIELD_B = 20,
    FIELD_C = 24,
    FIELD_TARGET = 28,
};

typedef struct chain_instruction {
    int code;
    float alpha, beta;
} chain_instruction;

// The output is dense. Axis 0 is the innermost, along which the rows lie.
typedef struct chain_layout {
    int rank;
    int items, row_items; // The work-items in all, and for one row.
    int sizes[CHAIN_RANK];
    int strides[CHAIN_INPUTS][CHAIN_RANK];

    // A bit for each input, and then one for the output, whose lanes are adjacent and aligned.
    int packed;
} chain_layout;

typedef struct chain_arguments {
    chain_layout layout;
    int output_type, instruction_count;
    chain_instruction instructions[CHAIN_INSTRUCTIONS];
} chain_arguments;

#endif
