"""Races Lanner against other engines on real models: `python -m bench --help`."""

import os
import sys

# Set here because the libraries read these on import, and every child process inherits them.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Importing OpenVINO imports its converter, which reports the import to Google Analytics. The race
# needs neither module, and OpenVINO carries on without them. Importing one of MNN's tools installs
# Alibaba's logger with pip, to report each use. None here makes an import fail.
for _module in ("openvino.tools.ovc", "openvino_telemetry", "MNN.tools", "aliyun"):
    sys.modules[_module] = None  # type: ignore[assignment]
