"""From a combiner to scores, and from scores to metrics."""
