"""The built-in pool trainers."""
