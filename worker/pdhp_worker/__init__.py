"""The programs: the Faust worker, the router, the page and the command line."""

# Imports and batches make many objects and few cycles, and by default each would be scanned many times.
GC_THRESHOLD = 100_000
