"""A pool of trained members as rules see it, and the usual ways of combining its votes."""
