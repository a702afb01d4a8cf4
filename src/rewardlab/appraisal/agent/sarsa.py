"""Tabular SARSA(lambda) as in Soar: one shared Q-table, and one learner per goal."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial
from random import Random

MIN_TRACE = 1e-3  # smaller eligibility traces are discarded


class QEntry:
    """One mutable entry of the Q-table, with the value `q`."""

    __slots__ = ("q",)

    def __init__(self, q: float) -> None:
        self.q = q

    def __deepcopy__(self, memo: dict) -> QEntry:  # several times faster than the default
        return QEntry(self.q)


class QTable:
    """The Q-value of each action in each state. A new entry starts at `initial_value`."""

    def __init__(self, initial_value: float = 0.0) -> None:
        self.entries: dict[Hashable, dict[str, QEntry]] = defaultdict(
            partial(defaultdict, partial(QEntry, initial_value))
        )

    def select_action(
        self, state: Hashable, actions: Sequence[str], epsilon: float, rng: Random
    ) -> tuple[int, QEntry]:
        """Make an epsilon-greedy choice, breaking ties uniformly at random.

        Args:
            state: The row of the table.
            actions: The available actions, which may repeat.
            epsilon: The probability of a uniformly random choice.
            rng: The source of random draws.

        Returns:
            The index of the choice in `actions`, and its entry.
        """
        row = self.entries[state]
        indices: Sequence[int] = range(len(actions))
        if rng.random() >= epsilon:
            values = [row[action].q for action in actions]
            max_value = max(values)
            if values.count(max_value) == 1:
                index = values.index(max_value)
                return index, row[actions[index]]
            indices = [index for index in indices if values[index] == max_value]
        index = indices[int(rng.random() * len(indices))]
        return index, row[actions[index]]


class SarsaLearner:
    """Semi-Markov SARSA(lambda) over one goal's decisions.

    Discounted rewards accumulate between two decisions, however long a subgoal runs.

    Args:
        alpha: The learning rate.
        gamma: The discount factor per reward.
        trace_decay: Lambda, for replacing eligibility traces.
    """

    def __init__(self, alpha: float, gamma: float, trace_decay: float) -> None:
        self.alpha, self.gamma, self.trace_decay = alpha, gamma, trace_decay
        self.previous_entry: QEntry | None = None
        self.traces: dict[QEntry, float] = {}  # of the decisions before the previous one
        self.accumulated_reward, self.discount = 0.0, 1.0

    def add_reward(self, reward: float) -> None:
        """Add `reward`, discounted, to the return since the previous decision."""
        self.accumulated_reward += self.discount * reward
        self.discount *= self.gamma

    def record_decision(self, entry: QEntry) -> None:
        """Apply the temporal-difference update, bootstrapping from the selected `entry`."""
        if (previous := self.previous_entry) is not None:
            update = self.alpha * (self.accumulated_reward + self.discount * entry.q - previous.q)
            if self.trace_decay:
                self._update_with_traces(previous, update)
            else:
                previous.q += update
        self.previous_entry, self.accumulated_reward, self.discount = entry, 0.0, 1.0

    def record_termination(self) -> None:
        """Apply the final update, with a terminal value of 0."""
        self.record_decision(QEntry(0.0))

    def _update_with_traces(self, previous: QEntry, update: float) -> None:
        self.traces[previous] = 1.0  # replacing traces
        decay, next_traces = self.trace_decay * self.discount, {}
        for entry, trace in self.traces.items():
            entry.q += update * trace
            if (trace := trace * decay) >= MIN_TRACE:
                next_traces[entry] = trace
        self.traces = next_traces
