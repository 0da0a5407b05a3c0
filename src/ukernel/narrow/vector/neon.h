// narrow/vector.h for NEON, with or without its dot products. Those are of two signed bytes, so an
// unsigned one has its top bit flipped.

#ifndef LNR_UKERNEL_NARROW_VECTOR_NEON_H
#define LNR_UKERNEL_NARROW_VECTOR_NEON_H

enum { DOT_OFFSET = 128 };

LNR_INLINE vi vi_dot(vi sums, vi u, vi s) {
    int8x16_t a = (int8x16_t)veorq_u8((uint8x16_t)u, vdupq_n_u8(DOT_OFFSET)), b = (int8x16_t)s;
#ifdef LNR_HAS_DOT
    return vdotq_s32(sums, a, b);
#else
    int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)));
    return vaddq_s32(sums, vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(a, b))));
#endif
}

LNR_INLINE vi vi_dot_mild(vi sums, vi u, vi s) {
    return vi_dot(sums, u, s);
}

LNR_INLINE vi vi_round(vf value) {
    return vcvtnq_s32_f32(value);
}

LNR_INLINE vi vi_load_bytes(const uint8_t *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (vi)vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32(bytes))));
}

LNR_INLINE void vi_store_bytes(uint8_t *to, vi value) {
    int16x4_t halves = vmovn_s32(value);
    uint32_t bytes = vget_lane_u32((uint32x2_t)vmovn_s16(vcombine_s16(halves, halves)), 0);
    memcpy(to, &bytes, sizeof bytes);
}

LNR_INLINE vi vi_load_words(const void *from) {
    return (vi)vmovl_u16((uint16x4_t)vld1_u8(from));
}

LNR_INLINE vf vf_load_halves(const void *from) {
    return vcvt_f32_f16((float16x4_t)vld1_u8(from));
}

LNR_INLINE void vf_store_halves(void *to, vf value) {
    vst1_u8(to, (uint8x8_t)vcvt_f16_f32(value));
}

#endif
