"""`lanner serve`: the Open Inference Protocol, on MLServer's routes, registry and metrics."""
