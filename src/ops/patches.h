// The first half of a DeformConv.
//
// lanner.DeformedPatches has the inputs and attributes of DeformConv, and reads only the shape of
// the weights. It gives what each tap sees, times its mask, as [batch, channels * taps, positions].
// Unlike the engine's other windows, it has its channels first.

#ifndef LNR_OPS_PATCHES_H
#define LNR_OPS_PATCHES_H

enum { LNR_DEFORM_OFFSETS = 2, LNR_DEFORM_BIAS, LNR_DEFORM_MASK };

#endif
