"""The built-in rules, pool trainers and data sources, on the public interface alone."""
