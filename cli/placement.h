// Says where a session's steps run, and why.

#ifndef CLI_PLACEMENT_H
#define CLI_PLACEMENT_H

#include "json.h"

// Whether the device is the CPU itself, with no driver between.
bool is_host(const lnr_device *device);

// Whether the operator is that of a copy to or from a device.
bool is_copy(const char *name);

// Whether a step runs on the device that the session was made for.
bool is_on_device(const lnr_session *session, const lnr_profile *steps, size_t step);

// Says on standard error which nodes the device left to the CPU, if any.
void placement_warn(const lnr_session *session);

// Prints the counts, the reasons and then each step.
void placement_print(const lnr_session *session);

// Writes the same as the member "placement".
void placement_to_json(const lnr_session *session, json *out);

#endif
