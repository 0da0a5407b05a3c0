// Loads and stores the bits of an element that has 1, 2 or 4 bytes.

#ifndef LNR_BACKENDS_GPU_KERNELS_BITS_CL
#define LNR_BACKENDS_GPU_KERNELS_BITS_CL

FUNCTION uint load_bits(const GLOBAL char *array, int index, int width) {
    return width == 4   ? ((const GLOBAL uint *)array)[index]
           : width == 2 ? ((const GLOBAL ushort *)array)[index]
                        : ((const GLOBAL uchar *)array)[index];
}

FUNCTION void store_bits(GLOBAL char *array, int index, int width, uint bits) {
    if (width == 4) {
        ((GLOBAL uint *)array)[index] = bits;
    } else if (width == 2) {
        ((GLOBAL ushort *)array)[index] = (ushort)bits;
    } else {
        ((GLOBAL uchar *)array)[index] = (uchar)bits;
    }
}

#endif
