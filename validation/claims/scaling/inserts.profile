format = 1
description = "A server with 32 cores and 512 GB, of 2016"
base = "xeon-e5-2695-v3"

[hardware]
cores_per_socket = { value = 16, source = "assumed: two sockets" }
ram = { value = "512GB", source = "published: the same post" }
work_per_cycle = { value = 1.21, source = "fitted: 9.5's inserts" }
cas_retry = { value = 0.86, source = "fitted: 9.5's inserts" }
remote_line_transfer = { value = "156ns", source = "fitted: 9.5's inserts" }
spin_limit = { value = "124us", source = "fitted: 9.5's inserts" }
