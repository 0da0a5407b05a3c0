// Interprets any chain of element-wise operators, which spares compiling a kernel for each.
//
// Variants: floats integers

#define LANES INTERPRETER_LANES

#include "formulas.cl"
#include "lanes.cl"

// An array that is indexed at run time would lie in memory, so registers and inputs are variables
// of their own, which a switch chooses among. Every work-item takes the same branch.
#define CASE_(number, prefix, statement)                                                           \
    statement(prefix##number);                                                                     \
    break;
// clang-format off
#define CHOOSE(index, prefix, statement)                                                           \
    switch (index) {                                                                               \
    case 0: CASE_(0, prefix, statement) case 1: CASE_(1, prefix, statement)                        \
    case 2: CASE_(2, prefix, statement) case 3: CASE_(3, prefix, statement)                        \
    case 4: CASE_(4, prefix, statement) case 5: CASE_(5, prefix, statement)                        \
    case 6: CASE_(6, prefix, statement) default: CASE_(7, prefix, statement)                       \
    }
// clang-format on

#define GET_A(name) a = name
#define GET_B(name) b = name
#define GET_C(name) c = name
#define PUT_A(name) name = a
#define GET_INPUT(name)                                                                            \
    {                                                                                              \
        OPEN(const char, name);                                                                    \
        x = name;                                                                                  \
    }

FUNCTION int field(int code, int start) {
    return code >> start & 15;
}

// Drops the first lane, and adds a last.
FUNCTION lanes rotated(lanes values, word last) {
    lanes next;
    EACH_LANE(i) {
        next.at[i] = i + 1 < LANES ? values.at[(i + 1) % LANES] : last;
    }
    return next;
}

#define CALL(function, i) function(type, source, alpha, beta, faults, a.at[i], b.at[i], c.at[i])

#define APPLY_SHORT(function) EACH_LANE(i) a.at[i] = CALL(function, i);

// The lanes take turns at being the first, since the loop's counter must not index them.
#define APPLY_LONG(function)                                                                       \
    _Pragma("unroll 1") for (int turn = 0; turn < LANES; turn++) {                                 \
        a = rotated(a, CALL(function, 0));                                                         \
        b = rotated(b, 0);                                                                         \
    }

#define APPLY(name, length, expression)                                                            \
    case FORMULA_##name:                                                                           \
        APPLY_##length(formula_##name) break;

FUNCTION lanes apply(chain_instruction instruction, GLOBAL int *faults, lanes a, lanes b, lanes c) {
    int type = field(instruction.code, FIELD_TYPE), source = field(instruction.code, FIELD_SOURCE);
    float alpha = instruction.alpha, beta = instruction.beta;
    switch (instruction.code & 0xff) {
        REAL_FORMULAS(APPLY)
        WORD_FORMULAS(APPLY)
#ifdef VARIANT_integers
        WHOLE_FORMULAS(APPLY)
#endif
    }
    return a;
}

CHAIN_KERNEL(interpret_chain) {
    OPEN(char, y);
    OPEN(int, faults);
    const chain_layout *layout = &arguments.layout;
    place here = find_place(layout, layout->rank);
    if (here.count == 0) {
        return;
    }
    lanes a = {{0}}, r0 = a, r1 = a, r2 = a, r3 = a, r4 = a, r5 = a, r6 = a, r7 = a;
    for (int i = 0; i < arguments.instruction_count; i++) {
        int code = arguments.instructions[i].code;
        if ((code & 0xff) == FORMULA_LOAD) {
            int input = field(code, FIELD_A);
            const GLOBAL char *x;
            CHOOSE(input, x, GET_INPUT)
            a = read_lanes(x, field(code, FIELD_TYPE),
                           find_row(layout, layout->rank, input, here.row),
                           layout->strides[input][0], layout->packed >> input & 1, here);
        } else {
            lanes b, c = a;
            CHOOSE(field(code, FIELD_A), r, GET_A)
            CHOOSE(field(code, FIELD_B), r, GET_B)
            if ((code & 0xff) == FORMULA_choose) {
                CHOOSE(field(code, FIELD_C), r, GET_C)
            }
            a = apply(arguments.instructions[i], faults, a, b, c);
        }
        CHOOSE(field(code, FIELD_TARGET), r, PUT_A)
    }
    write_lanes(y, arguments.output_type, layout->sizes[0], layout->packed >> CHAIN_INPUTS, here,
                a);
}
