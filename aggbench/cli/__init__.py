"""The command line. Nothing else in aggbench prints."""
