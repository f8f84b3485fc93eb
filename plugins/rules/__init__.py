"""The built-in rules, one file per method or paper."""
