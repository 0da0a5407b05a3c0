"""Races Lanner against PyTorch on one GPU: `python -m bench.gpu --help`."""
