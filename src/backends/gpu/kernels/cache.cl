// Writes a decoder's cache: the past, with an update at a place that each item of the batch has.

#include "cache.h"
#include "fault.h"
#include "units.cl"

KERNEL(update_cache, MOVE_GROUP)
(BUFFER(past), BUFFER(update), BUFFER(places), BUFFER(y), BUFFER(fault), cache_sizes sizes) {
    OPEN(const char, past);
    OPEN(const char, update);
    OPEN(const long, places);
    OPEN(char, y);
    OPEN(int, fault);
    int i = GROUP_ID * MOVE_GROUP + LOCAL_ID;
    if (i >= sizes.count) {
        return;
    }
    int lane = i, within = take_remainder(&lane, sizes.run),
        position = take_remainder(&lane, sizes.length);
    int length = sizes.length.value;
    long place = sizes.has_places ? places[quotient(lane, sizes.lanes_per_item)] : 0;
    if (sizes.is_circular) {
        place = (place % length + length) % length;
    } else if (place < 0 || place > min(length - sizes.update_length, sizes.past_length)) {
        atomic_max(fault, FAULT_INDEX);
        place = 0;
    }
    int into = position - (int)place;
    into += sizes.is_circular && into < 0 ? length : 0;
    unit value = unit_of(0, 0);
    if (into >= 0 && into < sizes.update_length) {
        int source = lane * sizes.update_length + into;
        value = load_unit(update, source * sizes.run.value + within, sizes.width);
    } else if (into < 0 || !sizes.ends_at_update) {
        int source = lane * sizes.past_length + position;
        value = load_unit(past, source * sizes.run.value + within, sizes.width);
    }
    store_unit(y, i, sizes.width, value);
}
