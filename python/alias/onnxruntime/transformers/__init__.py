"""Of ONNX Runtime's tools for transformers, only what running a model needs."""
