"""CPU time of Rooms World through its public interface: `python benchmarks/rooms.py`."""

import time
from collections.abc import Callable

from rewardlab import appraisal
from rewardlab.appraisal import autonomy


def print_cpu_time(name: str, job: Callable[[], object]) -> None:
    """Call `job`, and print its CPU time after `name`."""
    start = time.process_time()
    job()
    print(f"{name:<48}{time.process_time() - start:7.2f} s", flush=True)


def main() -> None:
    """Print the time of each workload."""
    nine_rooms = appraisal.RoomsWorld.load("nine_rooms")
    twenty_blocks = appraisal.generate_world(0, grid=(10, 5), blocks=20)
    twelve_blocks = appraisal.generate_world(0, grid=(10, 5), blocks=12)
    print_cpu_time(
        "50 trials of 15 episodes, nine_rooms",
        lambda: [appraisal.train(nine_rooms, seed=seed) for seed in range(50)],
    )
    print_cpu_time(
        "exact optimal time, 50 rooms and 12 blocks", lambda: twelve_blocks.optimal_cycles
    )
    print_cpu_time("15 episodes, 50 rooms and 20 blocks", lambda: appraisal.train(twenty_blocks))

    for name, static_env in (("nine_rooms", nine_rooms), ("50 rooms and 20 blocks", twenty_blocks)):
        env = autonomy.ChangeRecipe().apply(static_env, rate=1, seed=0)
        agent = autonomy.practised_agent(env)
        print_cpu_time(f"a shift, {name}", lambda env=env, agent=agent: autonomy.work(env, agent))


if __name__ == "__main__":
    main()
