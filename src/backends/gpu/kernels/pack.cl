// A pack is the neighbouring elements that a work-item takes at once: four in the variant `wide`,
// and otherwise one.

#ifndef LNR_BACKENDS_GPU_KERNELS_PACK_CL
#define LNR_BACKENDS_GPU_KERNELS_PACK_CL

#ifdef VARIANT_wide
#define PACK 4
#else
#define PACK 1
#endif

#define EACH_LANE(lane) _Pragma("unroll") for (int lane = 0; lane < PACK; lane++)

typedef struct pack {
    float lanes[PACK];
} pack;

FUNCTION pack pack_of(float value) {
    pack made;
    EACH_LANE (lane) {
        made.lanes[lane] = value;
    }
    return made;
}

FUNCTION pack load_pack(const GLOBAL real *p, int i) {
#ifdef VARIANT_wide
    float4 four = load4(p, i);
    pack loaded = {{four.x, four.y, four.z, four.w}};
#else
    pack loaded = {{load(p, i)}};
#endif
    return loaded;
}

FUNCTION void store_pack(GLOBAL real *p, int i, pack values) {
#ifdef VARIANT_wide
    store4(p, i, make_float4(values.lanes[0], values.lanes[1], values.lanes[2], values.lanes[3]));
#else
    store(p, i, values.lanes[0]);
#endif
}

#endif
