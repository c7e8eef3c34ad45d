"""`on_simpy.py MODEL CYCLES`: the models of src/main.rs as SimPy processes."""

import random
import sys
from collections.abc import Generator

import simpy

Process = Generator[simpy.Event, object, None]

# Processes, and the mean gap and service in microseconds.
MODELS = {"mutex": (256, 100.0, 0.35), "mm1": (0, 1000.0, 900.0)}


def mean_time(processes: int, gap: float, service: float, cycles: int) -> float:
    env = simpy.Environment()
    server, done, generator = simpy.Resource(env), env.event(), random.Random(1)
    times: list[float] = []

    def visit() -> Process:
        asked = env.now
        with server.request() as turn:
            yield turn
            yield env.timeout(generator.expovariate(1 / service))
        times.append(env.now - asked)
        if len(times) == cycles:
            done.succeed()

    def repeat() -> Process:
        while True:
            yield env.timeout(generator.expovariate(1 / gap))
            if processes:
                yield from visit()
            else:
                env.process(visit())

    for _ in range(max(processes, 1)):
        env.process(repeat())
    env.run(done)
    return sum(times) / len(times)


if __name__ == "__main__":
    print(mean_time(*MODELS[sys.argv[1]], int(sys.argv[2])))
