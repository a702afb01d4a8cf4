"""The agent of Marinier et al. (2010).

Each step selects a stimulus, appraises the previous operator, and selects the next operator.
"""

import math
from collections.abc import Hashable
from random import Random

from rewardlab.appraisal.agent.config import AgentConfig
from rewardlab.appraisal.agent.emotion import Appraisal, Mood, appraisal_reward
from rewardlab.appraisal.agent.goals import (
    CLEAN_HOUSE,
    CLEAN_ROOM,
    GOTO_ROOM,
    AgentState,
    Goal,
    Stimulus,
    compute_feature_distance,
    encode_state,
)
from rewardlab.appraisal.agent.memory import InternalMap, TaskModel
from rewardlab.appraisal.agent.sarsa import QEntry, QTable, SarsaLearner
from rewardlab.appraisal.envs.simulator import (
    CREATE_CLEAN,
    CREATE_GOTO,
    IGNORE,
    LOOK,
    MARK_COMPLETED,
    RETRIEVE,
    Action,
    View,
)


class Agent:
    """A hierarchical SARSA agent with an intrinsic reward.

    It receives only observations and the time. Its Q-table, task model and map persist between
    episodes.

    Args:
        config: The hyperparameters.
        seed: The seed for exploration and tie-breaking.

    Attributes:
        rewards: The innermost goal's reward for each operator appraised in this episode.
        last_appraisal: That goal's appraisal of the latest of those operators.
    """

    def __init__(self, config: AgentConfig, seed: int) -> None:
        self.config, self.rng = config, Random(seed)
        self.q_table = QTable(config.initial_value)
        self.task_model = TaskModel()
        self.map = InternalMap()
        self.episode = 0
        self._state: AgentState | None = None  # cached until the view or the goal changes

    def start_episode(self, view: View, time_limit: int) -> None:
        """Reset the episode's state, given the first observation and the limit in cycles."""
        config = self.config
        self.epsilon = config.epsilon * config.epsilon_decay**self.episode
        self.episode += 1
        self.view, self.time, self.time_limit = view, 0, time_limit
        self.action = Action(IGNORE)
        self.map.reset(config.remember_blocks)
        self.map.update(view, whole_room_seen=False)
        self.mood = Mood(config.mood_decay, config.mood_pull) if config.mood else None
        self.goal_stack: list[Goal] = []
        self._push_goal(CLEAN_HOUSE, view.room)
        self._previous_goals: list[Goal] = []  # the stack when the last operator was selected
        self._previous_decision: Hashable = None
        self.last_appraisal: Appraisal | None = None
        self.rewards: list[float] = []
        self.total_reward = 0.0
        self.subgoal_counts = {GOTO_ROOM: 0, CLEAN_ROOM: 0}

    def select_action(self, view: View, time: int) -> Action:
        """Learn from the observation `view` at cycle `time`, and return the next action.

        Raises:
            ValueError: If a custom reward function returns a non-finite value.
        """
        context, (features, operators, target), stimulus_entry = self._select_stimulus(view, time)
        self.acting_goal = self.goal_stack[-1]
        learner = self.acting_goal.learner
        learner.record_decision(stimulus_entry)
        index, operator_entry = self.q_table.select_action(
            (context, features), operators, self.epsilon, self.rng
        )
        learner.record_decision(operator_entry)
        operator = operators[index]
        self.attended_features, self.action = features, Action(operator, target)
        self._previous_decision = (context, features, operator)
        self._previous_goals = self.goal_stack.copy()
        if operator in (CREATE_GOTO, CREATE_CLEAN):
            kind = GOTO_ROOM if operator == CREATE_GOTO else CLEAN_ROOM
            self._push_goal(kind, target)
            self.subgoal_counts[kind] += 1
        elif operator in (RETRIEVE, MARK_COMPLETED):
            self.goal_stack.pop()
            self._state = None
        return self.action

    def complete_episode(self, view: View, time: int) -> None:
        """Appraise the last operator from the terminal `view`, and terminate every learner."""
        self._select_stimulus(view, time, completed=True)
        for goal in self.goal_stack[:1] if self.config.one_chain else reversed(self.goal_stack):
            goal.learner.record_termination()

    def observe(self, view: View, time: int) -> None:
        """Update the map with `view`, and decay the mood up to cycle `time`."""
        if view is not self.view:
            self.map.update(view, self.has_seen_whole_room(view))
            self.view, self._state = view, None
        if self.mood:
            self.mood.apply_decay(time - self.time)
        self.time = time

    def has_seen_whole_room(self, view: View) -> bool:
        """Return whether the new observation `view` completes the agent's view of its room.

        From a doorway the vision cone covers the room, and `look` covers the half that was hidden.
        """
        return view.room != self.view.room or self.action.operator == LOOK

    def get_state(self) -> AgentState:
        """Return the abstract state for the current observation and innermost goal."""
        if self._state is None:
            self._state = encode_state(self.view, self.goal_stack[-1], self.map, self.config)
        return self._state

    def _push_goal(self, kind: str, room: str) -> None:
        if self.goal_stack and self.config.one_chain:
            learner = self.goal_stack[0].learner
        else:
            learner = SarsaLearner(self.config.alpha, self.config.gamma, self.config.trace_decay)
        self.goal_stack.append(Goal(kind, room, learner, self.map, self.view))
        self._state = None

    def _select_stimulus(
        self, view: View, time: int, completed: bool = False
    ) -> tuple[str, Stimulus, QEntry]:
        """Select a stimulus, and appraise the previous operator with it as the outcome."""
        self.observe(view, time)
        context, stimuli = self.get_state()
        features = [stimulus[0] for stimulus in stimuli]
        index, entry = self.q_table.select_action(context, features, self.epsilon, self.rng)
        if self._previous_goals:
            self._appraise_operator(features[index], completed)
        return context, stimuli[index], entry

    def _appraise_operator(self, attended_features: str, completed: bool) -> None:
        """Reward every goal that was on the stack when the previous operator was selected."""
        config, innermost = self.config, self._previous_goals[-1]
        if not config.predict_progress:
            dimensions = self._appraise_prediction(self._previous_decision, attended_features)
        for goal in self._previous_goals:
            progress = goal.update_progress(self.map, self.view)
            if config.predict_progress:
                condition = (goal.kind, self._previous_decision)
                outcome = "progress" if progress > 0 else "none"
                dimensions = self._appraise_prediction(condition, outcome)
            is_root = goal.kind == CLEAN_HOUSE
            high, low = config.house_conduciveness if is_root else config.subgoal_conduciveness
            conduciveness = high if progress > 0 else low
            if self.mood:
                conduciveness = self.mood.blend_emotion(goal.kind, conduciveness)
            probability, discrepancy, novelty = dimensions
            appraisal = Appraisal(conduciveness, probability, discrepancy, novelty=novelty)
            # A learner gets the completion reward when the goal that created it is completed.
            is_marked = goal is innermost and self.action.operator == MARK_COMPLETED
            goal_completed = completed or (is_marked and not config.one_chain)
            reward = self._compute_reward(appraisal, progress, goal_completed)
            if goal is innermost or not config.one_chain:
                goal.learner.add_reward(reward)
        if len(self.goal_stack) < len(self._previous_goals) and not config.one_chain:
            innermost.learner.record_termination()
        self.last_appraisal = appraisal
        self.rewards.append(reward)
        self.total_reward += reward

    def _appraise_prediction(self, condition: Hashable, outcome: str) -> tuple[float | None, ...]:
        """Return Outcome Probability, Discrepancy and Novelty, and update the task model."""
        config, probability, discrepancy = self.config, None, None
        if prediction := self.task_model.predict(condition):
            expected, probability = prediction
            if config.graded_discrepancy:
                error = compute_feature_distance(expected, outcome)
            else:
                error = expected != outcome
            discrepancy = (1 - error) * config.discrepancy[0] + error * config.discrepancy[1]
        novelty = self.task_model.get_novelty(condition, outcome) if config.novelty else None
        self.task_model.update(condition, outcome)
        if self.mood:
            probability = self.mood.blend_emotion("outcome probability", probability)
            discrepancy = self.mood.blend_emotion("discrepancy", discrepancy)
        return probability, discrepancy, novelty

    def _compute_reward(self, appraisal: Appraisal, progress: int, goal_completed: bool) -> float:
        match self.config.reward:
            case "appraisal":
                return appraisal_reward(appraisal)
            case "conduciveness":
                return appraisal_reward(Appraisal(appraisal.conduciveness))
            case "progress":
                return progress - self.config.step_cost
            case "completion":
                return float(goal_completed)
            case reward_function:
                if not math.isfinite(reward := reward_function(appraisal)):
                    raise ValueError(
                        f"the reward function returned {reward} for {appraisal}; "
                        "expected a finite number"
                    )
                return reward
