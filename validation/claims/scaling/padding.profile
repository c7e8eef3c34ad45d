format = 1
description = "The 8-socket server of the PGXACT alignment thread"
base = "xeon-e7-8-socket"

[hardware]
work_per_cycle = { value = 0.67, source = "fitted: the unpatched select-only curve" }
cas_retry = { value = 0.542, source = "fitted: the unpatched select-only curve" }
shared_read = { value = "58ns", source = "fitted: the unpatched select-only curve" }
shared_read_lanes = { value = 1.03, source = "fitted: the unpatched select-only curve" }
core_refill = { value = "31.2us", source = "fitted: the unpatched select-only curve" }
