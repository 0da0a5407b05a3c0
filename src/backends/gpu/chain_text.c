// Writes a chain out as the source of a kernel of its own, in the terms of kernels/lanes.cl.

#include "backends/gpu/chain.h"

#define NAME_FORMULA(name, length, expression) [FORMULA_##name] = #name,

static const char *const formula_names[] = {REAL_FORMULAS(NAME_FORMULA) WORD_FORMULAS(NAME_FORMULA)
                                                WHOLE_FORMULAS(NAME_FORMULA)};

static void write_start(const lnr_gpu_chain *chain, const chain_layout *layout, int lanes,
                        lnr_text *text) {
    lnr_text_append(text,
                    "#define VARIANT_%s\n"
                    "#define LANES %d\n"
                    "#include \"formulas.cl\"\n"
                    "#include \"lanes.cl\"\n"
                    "CHAIN_KERNEL(compiled_chain) {\n"
                    "    OPEN(char, y);\n"
                    "    OPEN(int, faults);\n"
                    "    const chain_layout *layout = &arguments.layout;\n"
                    "    const int rank = %d;\n"
                    "    place here = find_place(layout, rank);\n"
                    "    if (here.count == 0) return;\n",
                    chain->has_integers ? "integers" : "floats", lanes, layout->rank);
    if (layout->sizes[0] % lanes == 0) {
        lnr_text_append(text, "    here.count = LANES;\n");
    }
}

static void write_load(const chain_instruction *load, const chain_layout *layout, lnr_text *text) {
    int input = load->operands[0], stride = layout->strides[input][0];
    lnr_text_append(text,
                    "    OPEN(const char, x%d);\n"
                    "    lanes in%d = read_lanes(x%d, %d, find_row(layout, rank, %d, here.row), ",
                    input, input, input, load->type, input);
    if (stride == 0 || stride == 1) {
        lnr_text_append(text, "%d", stride);
    } else {
        lnr_text_append(text, "layout->strides[%d][0]", input);
    }
    lnr_text_append(text, ", %d, here);\n", layout->packed >> input & 1);
}

// The settings stay arguments, so that chains that differ only in them share a program.
static void write_instruction(const chain_instruction *each, int index, lnr_text *text) {
    const unsigned char *operands = each->operands;
    if (each->formula == FORMULA_LOAD) {
        lnr_text_append(text, "        word v%d = in%d.at[i];\n", index, operands[0]);
        return;
    }
    lnr_text_append(text,
                    "        word v%d = formula_%s(%d, %d, arguments.settings[%d][0], "
                    "arguments.settings[%d][1], faults, v%d, v%d, v%d);\n",
                    index, formula_names[each->formula], each->type, each->source, each->step,
                    each->step, operands[0], operands[1], operands[2]);
}

void lnr_gpu_chain_write(const lnr_gpu_chain *chain, const chain_layout *layout, int lanes,
                         lnr_text *text) {
    int count = chain->arguments.instruction_count;
    write_start(chain, layout, lanes, text);
    // All the loads come first, so that they wait for memory together.
    for (int i = 0; i < count; i++) {
        if (chain->values[i].formula == FORMULA_LOAD) {
            write_load(&chain->values[i], layout, text);
        }
    }
    lnr_text_append(text, "    lanes out;\n"
                          "    EACH_LANE(i) {\n");
    for (int i = 0; i < count; i++) {
        write_instruction(&chain->values[i], i, text);
    }
    lnr_text_append(text,
                    "        out.at[i] = v%d;\n"
                    "    }\n"
                    "    write_lanes(y, %d, layout->sizes[0], %d, here, out);\n"
                    "}\n",
                    count - 1, chain->arguments.output_type, layout->packed >> CHAIN_INPUTS);
}
