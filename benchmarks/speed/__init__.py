"""Times prediction through each interface, beside baselines. See docs/benchmarks.md."""
