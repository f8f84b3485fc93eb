"""The sections of a report. Each module turns the subject into its blocks."""
