"""The largest inputs that are taken. Within them, a comparison needs under 4 GiB and half a minute."""

# For one file, unpacked.
MOST_MIB, MOST_LINES = 256, 5_000_000
# For one table, and for all the sources of one command.
MOST_VALUES = 2_000_000
MOST_VARIANTS = 2_000
# Variants × tests, and the same × rounds.
MOST_CELLS, MOST_PLACES = 200_000, 20_000_000
# A post draws every ratio, so `import` takes less than `compare` does.
POSTED_TESTS, POSTED_CELLS, POSTED_VALUES = 5_000, 30_000, 750_000
# The workload's files that one post publishes, in all. They are in run.json, which a run rewrites often.
PUBLIC_KIB, PUBLIC_FILES = 256, 50
