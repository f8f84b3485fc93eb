"""How rules, trainers, sources, metrics and suites become known, and are chosen by name."""
