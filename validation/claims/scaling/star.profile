format = 1
description = "A two-socket server of about 2016"
base = "xeon-e5-2695-v3"

[hardware]
cores_per_socket = { value = 22, source = "assumed: that the processors are E5-2699 v4s" }
work_per_cycle = { value = 2.8, source = "fitted: 13's star join" }
remote_line_transfer = { value = "85ns", source = "fitted: 13's star join" }
wake_latency = { value = "3.2us", source = "fitted: 13's star join" }
deep_idle_after = { value = "350us", source = "fitted: 13's star join" }
deep_idle_exit = { value = "37us", source = "fitted: 13's star join" }
