// Interprets any chain of element-wise operators, which spares compiling a kernel for each.
//
// Variants: floats integers

#define LANES INTERPRETER_LANES

#include "formulas.cl"
#include "lanes.cl"

// An array that is indexed at run time would lie in memory, so registers and inputs are variables
// of their own, which a switch chooses among. Every work-item takes the same branch.
// clang-format off
#define CHOOSE(index, prefix, statement)                                                           \
    switch (index) {                                                                               \
    case 0: statement(prefix##0); break;                                                           \
    case 1: statement(prefix##1); break;                                                           \
    case 2: statement(prefix##2); break;                                                           \
    case 3: statement(prefix##3); break;                                                           \
    case 4: statement(prefix##4); break;                                                           \
    case 5: statement(prefix##5); break;                                                           \
    case 6: statement(prefix##6); break;                                                           \
    default: statement(prefix##7);                                                                 \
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

// Drops the first lane, and adds a last.
FUNCTION lanes rotated(lanes values, word last) {
    lanes next;
    EACH_LANE (i) {
        next.at[i] = i + 1 < LANES ? values.at[(i + 1) % LANES] : last;
    }
    return next;
}

#define CALL(function, i) function(type, source, alpha, beta, faults, a.at[i], b.at[i], c.at[i])

#define APPLY_SHORT(function)                                                                      \
    EACH_LANE (i)                                                                                  \
        a.at[i] = CALL(function, i);

// The lanes take turns at being the first, since the loop's counter must not index them.
#define APPLY_LONG(function)                                                                       \
    _Pragma("unroll 1") for (int turn = 0; turn < LANES; turn++) {                                 \
        a = rotated(a, CALL(function, 0));                                                         \
        b = rotated(b, 0);                                                                         \
    }

#define APPLY(name, length, expression)                                                            \
    case FORMULA_##name:                                                                           \
        APPLY_##length(formula_##name) break;

FUNCTION lanes apply(chain_instruction instruction, float alpha, float beta, GLOBAL int *faults,
                     lanes a, lanes b, lanes c) {
    int type = instruction.type, source = instruction.source;
    switch (instruction.formula) {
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
        chain_instruction now = arguments.instructions[i];
        if (now.formula == FORMULA_LOAD) {
            int input = now.operands[0];
            const GLOBAL char *x;
            CHOOSE(input, x, GET_INPUT)
            a = read_lanes(x, now.type, find_row(layout, layout->rank, input, here.row),
                           layout->strides[input][0], layout->packed >> input & 1, here);
        } else {
            lanes b, c = a;
            CHOOSE(now.operands[0], r, GET_A)
            CHOOSE(now.operands[1], r, GET_B)
            if (now.formula == FORMULA_choose) {
                CHOOSE(now.operands[2], r, GET_C)
            }
            a = apply(now, arguments.settings[now.step][0], arguments.settings[now.step][1], faults,
                      a, b, c);
        }
        CHOOSE(now.target, r, PUT_A)
    }
    write_lanes(y, arguments.output_type, layout->sizes[0], layout->packed >> CHAIN_INPUTS, here,
                a);
}
