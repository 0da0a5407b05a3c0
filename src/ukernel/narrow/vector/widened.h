// An exact product of bytes from `vi_dot_pairs`, its like for signed 16-bit halves, for a set that
// has nothing better. In a tile, the compiler widens each operand only once.

#ifndef LNR_UKERNEL_NARROW_VECTOR_WIDENED_H
#define LNR_UKERNEL_NARROW_VECTOR_WIDENED_H

LNR_INLINE vi vi_dot(vi sums, vi u, vi s) {
    sums = vi_dot_pairs(sums, (vi)((vu16)u & 0xff), (vi)((vi16)((vu16)s << 8) >> 8));
    return vi_dot_pairs(sums, (vi)((vu16)u >> 8), (vi)((vi16)s >> 8));
}

#endif
