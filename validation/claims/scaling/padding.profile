format = 1
description = "The 8-socket server of the PGXACT alignment thread"
base = "xeon-e7-8-socket"

[hardware]
work_per_cycle = { value = 0.69, source = "fitted: the unpatched select-only curve" }
cas_retry = { value = 0.74, source = "fitted: the unpatched select-only curve" }
shared_read = { value = "437ns", source = "fitted: the unpatched select-only curve" }
shared_read_lanes = { value = 8.4, source = "fitted: the unpatched select-only curve" }
