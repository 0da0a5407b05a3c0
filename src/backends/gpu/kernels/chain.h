// The arguments of the kernels for chains of element-wise operators.

#ifndef LNR_BACKENDS_GPU_KERNELS_CHAIN_H
#define LNR_BACKENDS_GPU_KERNELS_CHAIN_H

#define CHAIN_GROUP 128
#define CHAIN_INPUTS 8
#define CHAIN_RANK 10
#define CHAIN_STEPS 24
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

typedef struct chain_instruction {
    unsigned char formula;
    unsigned char type, source; // Those of the result and of the last operand.
    unsigned char step;         // Whose settings it uses.
    unsigned char target;       // A register,
    unsigned char operands[3];  // as each of these is. A load has the number of an input here.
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
    float settings[CHAIN_STEPS][2];
} chain_arguments;

#endif
