// Prints the operator table for tests/docs/operators_page.py: a line with the oldest and the newest
// opset, and then for each row its name, its first and last opset, and each of its sets of types.
// Tabs part the fields, and spaces the types.

#include <stdio.h>

#include "ops/op.h"

static void print_types(lnr_dtypes set) {
    putchar('\t');
    for (; set; set &= set - 1) {
        printf("%s ", lnr_dtype_name(lnr_dtypes_first(set)));
    }
}

int main(void) {
    printf("%d\t%d\n", LNR_OLDEST_OPSET, LNR_NEWEST_OPSET);
    for (size_t index = 0; lnr_op_family(index); index++) {
        for (const lnr_op *op = lnr_op_family(index); op->name; op++) {
            printf("%s\t%d\t%d", op->name, op->since, op->until);
            for (int variable = 0; variable < LNR_TYPE_VARIABLES; variable++) {
                if (op->types[variable]) {
                    print_types(op->types[variable]);
                }
            }
            putchar('\n');
        }
    }
    return 0;
}
