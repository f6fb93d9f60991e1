"""The benchmarks and the demo."""
