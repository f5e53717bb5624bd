# For a cluster of up to a few hundred cores, whose scheduler may start one run before the last has ended.
spark: {driver_memory: 4g, wave: 512}
tables: {wait_minutes: 120}
