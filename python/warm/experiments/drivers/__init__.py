"""The experiments, by family. Each module lists its own in `EXPERIMENTS`."""
