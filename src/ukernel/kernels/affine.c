// A product, a sum and a clip in one pass.

#include "ukernel/vector.h"

LNR_INLINE void affine_row(const float *a, bool a_repeats, const float *b, bool b_repeats,
                           const float *c, bool c_repeats, lnr_unary clip, float *y,
                           int64_t count) {
    const vf first_a = vf_set(*a), first_b = vf_set(*b), first_c = vf_set(*c);
    const vf low = vf_set(clip.alpha), high = vf_set(clip.beta);
    EACH_VECTOR(i, part, count, {
        // Adding minus zero changes no product, but keeps the compiler from fusing it with the sum.
        vf product = vf_fma(a_repeats ? first_a : vf_load_part(a + i, part),
                            b_repeats ? first_b : vf_load_part(b + i, part), vf_set(-0.0F));
        vf sum = vf_add(product, c_repeats ? first_c : vf_load_part(c + i, part));
        vf_store_part(y + i, vf_clamp(sum, low, high), part);
    });
}

void UKERNEL(affine)(const lnr_rows operands[3], lnr_unary clip, float *y, int64_t rows,
                     int64_t columns) {
    const lnr_rows a = operands[0], b = operands[1], c = operands[2];
    for (int64_t row = 0; row < rows; row++, y += columns) {
        const float *left = a.data + row * a.stride, *right = b.data + row * b.stride;
        const float *term = c.data + row * c.stride;
        if (a.repeats || b.repeats || c.repeats) {
            affine_row(left, a.repeats, right, b.repeats, term, c.repeats, clip, y, columns);
        } else {
            affine_row(left, false, right, false, term, false, clip, y, columns);
        }
    }
}
