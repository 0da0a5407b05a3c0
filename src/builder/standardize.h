// Turns a graph that has been through the passes back into standard ONNX.

#ifndef LNR_BUILDER_STANDARDIZE_H
#define LNR_BUILDER_STANDARDIZE_H

#include "builder/builder.h"

// Gives a graph that users can hold, which has one opset and borrows nothing. Of the engine's own
// operators, all but lanner.Dims are refused. Afterwards `imported` is only good for freeing.
LNR_MUST_USE lnr_status *lnr_graph_standardize(lnr_graph *imported, lnr_graph **standard);

// Its last step: a fresh copy of a graph that has been edited without regard for its names.
LNR_MUST_USE lnr_status *lnr_graph_renew(lnr_graph *edited, lnr_graph **renewed);

#endif
