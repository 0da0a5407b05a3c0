// The plug-ins that are built in. None touches its driver until it is asked to list its devices.

#ifndef LNR_BACKENDS_GPU_PLUGINS_H
#define LNR_BACKENDS_GPU_PLUGINS_H

#include "lanner/backend.h"

extern const lnr_plugin lnr_cuda_plugin, lnr_musa_plugin, lnr_opencl_plugin;

#endif
