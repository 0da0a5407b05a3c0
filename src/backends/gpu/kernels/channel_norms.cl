// The norms that need no team, with a work-item for each element.
//
// Variants: f32 f16

#include "normalize.h"
#include "other_real.cl"

KERNEL(batch_norm, CHANNEL_GROUP)
(BUFFER(x), BUFFER(scale), BUFFER(bias), BUFFER(mean), BUFFER(variance), BUFFER(y),
 channel_sizes sizes) {
    OPEN(const real, x);
    OPEN(const real, scale);
    OPEN(const real, bias);
    OPEN(const real, mean);
    OPEN(const real, variance);
    OPEN(real, y);
    uint at = (uint)GROUP_ID * CHANNEL_GROUP + LOCAL_ID;
    if (at < (uint)sizes.count) {
        int channel = at / sizes.positions % sizes.channels;
        float d = load(x, at) - load_either(mean, channel, sizes.has_other_statistics);
        d *= rsqrt(load_either(variance, channel, sizes.has_other_statistics) + sizes.epsilon);
        store(y, at,
              d * load_either(scale, channel, sizes.has_other_parameters) +
                  load_either(bias, channel, sizes.has_other_parameters));
    }
}

KERNEL(local_response_norm, CHANNEL_GROUP)(BUFFER(x), BUFFER(y), channel_sizes sizes) {
    OPEN(const real, x);
    OPEN(real, y);
    uint at = (uint)GROUP_ID * CHANNEL_GROUP + LOCAL_ID;
    if (at < (uint)sizes.count) {
        int channel = at / sizes.positions % sizes.channels;
        int last = min(sizes.ahead, sizes.channels - 1 - channel);
        float sum = 0.0f;
        for (int i = -min(sizes.behind, channel); i <= last; i++) {
            float neighbour = load(x, (int)at + i * sizes.positions);
            sum += neighbour * neighbour;
        }
        store(y, at, load(x, at) / pow(sizes.bias + sizes.alpha * sum, sizes.beta));
    }
}
