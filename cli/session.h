// Loads a model, runs it for all its outputs, and says how it runs.

#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "feed.h"

// The options that the command line asks for. The caller frees them.
lnr_options *session_options(const arguments *given);

lnr_session *session_load(const arguments *given);

// Says on standard error if the cache file was of no use, and frees the session.
void session_close(lnr_session *session);

// Returns a binding for each of the model's outputs, in order.
lnr_binding *session_run(lnr_session *session, const feed *fed);
void session_free_outputs(const lnr_session *session, lnr_binding *outputs);

// Prints a line with the model, the device, its hardware and the threads.
void session_print(const lnr_session *session, const arguments *given);

// Writes the members "model", "device", "isa" and "threads".
void session_to_json(const lnr_session *session, const arguments *given, json *out);

#endif
