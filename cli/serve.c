// `lanner serve`, all of which is in the Python package.

#include "command.h"

const command serve_command = {
    .name = "serve",
    .summary = "Serve models over REST and gRPC (needs lanner[serve])",
    .module = "lanner._serve",
};
