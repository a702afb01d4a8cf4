# The game and the methods of Talvitie 2018, section 5. Every Shooter experiment starts from these.
shooter:
  variants:
    no_limits: {moving_bullseyes: false, window_width: 7, window_height: 7}
    moving_bullseyes: {moving_bullseyes: true, window_width: 7, window_height: 7}
    small_window: {moving_bullseyes: false, window_width: 7, window_height: 5}
  algorithms: [dagger_mc, h_dagger_mc]
  rewards: [perfect, env, hallucinated]
  train:  # any field of rewardlab.TrainConfig that does not vary between methods
    iterations: 50
    starts: 500
    discount: 0.9
    rollouts_per_action: 50
    rollout_depth: 20
    episode_length: 30

# Each learned reward gets the step size with the best mean return over the last iterations.
tuning:
  step_sizes: [0.005, 0.01, 0.05, 0.1, 0.5]
  last_iterations: 10
  seeds: {first: 1000, trials: 10}  # never among the reported seeds

# Where a chosen step size lies at an edge of that grid, these sizes beyond the edge are tried too.
wider_tuning:
  above: [1.0, 1.5]  # from 2 up, gradient descent diverges
  below: [0.001, 0.0025]

figure_3:
  seeds: {first: 0, trials: 50}
  baseline_episodes: 500

# Figure 2: rollouts of a flawed model, from a step of the expert's episode.
game:
  variant: small_window
  first_step: 7
  rollouts: 100
  seeds: {first: 0, trials: 1}

# A setting is any change to the TrainConfig of H-DAgger-MC. `paper` names the runs of Figure 3
# that they are compared with.
ablations:
  seeds: {first: 0, trials: 20}
  studies:
    Window, width x height:
      variant: small_window
      rewards: [perfect, env, hallucinated]
      paper: {7 x 5: small_window, 7 x 7: no_limits}
      settings:
        3 x 3: {window_width: 3, window_height: 3}
        5 x 7: {window_width: 5, window_height: 7}
    Hallucination depth:
      variant: moving_bullseyes
      rewards: [hallucinated]
      paper: {depth 1: moving_bullseyes}
      settings:
        depth 0: {hallucination_depth: 0}
        depth 2: {hallucination_depth: 2}
        depth 4: {hallucination_depth: 4}
        # On the author's schedule. Training every depth from the start takes over 6 GB a trial.
        unrolled: {unrolled: true, hallucination_interval: 10}
    Exploration:
      variant: small_window
      rewards: [hallucinated]
      paper: {expert: small_window}
      settings:
        random: {exploration: random}
        perfect model: {exploration: perfect_model}
    Algorithm:
      variant: no_limits
      rewards: [perfect, hallucinated]
      paper: {H-DAgger-MC: no_limits}
      settings:
        DAgger: {algorithm: dagger}
    Delay on hallucinated reward:
      variant: small_window
      rewards: [hallucinated]
      paper: {no delay: small_window}
      settings:
        10 iterations: {reward_delay: 10}

# A Gymnasium environment. The section holds the arguments of `rewardlab.compare`: a list is varied.
catch:
  world: rewardlab/Catch-v0
  steps: 1000
  leaves: [150, 8]
  reward: [env, hallucinated]
  seeds: {first: 0, trials: 10}
  episodes: 100
  eval_episodes: 10

# The default agent, on benchmarks and on small random MDPs.
stock_worlds:
  worlds:
    MinAtar/Freeway-v1: {steps: 20000, episodes: 1}
    MinAtar/Seaquest-v1: {steps: 20000, episodes: 10}
    MinAtar/SpaceInvaders-v1: {steps: 20000, episodes: 10}
    MinAtar/Asterix-v1: {steps: 20000, episodes: 10}
    MinAtar/Breakout-v1: {steps: 20000, episodes: 10}
    Acrobot-v1: {steps: 10000, episodes: 10}
    CartPole-v1: {steps: 10000, episodes: 3}
    MountainCar-v0: {steps: 10000, episodes: 10}
    MountainCarContinuous-v0: {steps: 10000, episodes: 5}
    Pendulum-v1: {steps: 10000, episodes: 10}
    FrozenLake8x8-v1: {steps: 10000, episodes: 5, options: {is_slippery: false}}
    Taxi-v4: {steps: 20000, episodes: 100}
  seeds: {first: 200, trials: 10}
  curve_seeds: {first: 200, trials: 1}  # of MinAtar's learning curves
  random_episodes: 5
  mdp_seeds: {first: 200, trials: 10}
  mdp_steps: 3000
  mdp_scales: [1, 0.001, 1000]

# Each kind of learned reward, with a strong and a weak dynamics model. Settings are `rl.train`'s.
# A roll-in takes about 1 / (1 - discount) steps, so at the default of 0.99 for vectors, few steps
# would be left for the rollouts on which the rewards differ.
rewards:
  held_out_rollouts: 200
  worlds:
    Shooter: &paper_agent
      is_stochastic: false
      shared: {iterations: 20, starts: 300, rollouts_per_action: 25, hallucination_interval: 4}
      episodes: 8
      models:
        window 7 x 7: {}
        window 7 x 5: {window_height: 5}
    Pendulum-v1:
      is_stochastic: false
      shared: {steps: 1500, iterations: 3, discount: 0.95, rollout_depth: 15, horizon_weight: 0}
      episodes: 4
      models:
        width 64: {width: 64}
        width 2: {width: 2}
    Reacher-v5:
      is_stochastic: false
      shared: {steps: 1500, iterations: 3, discount: 0.9, horizon_weight: 0}
      episodes: 10
      models:
        width 64: {width: 64}
        width 3: {width: 3}
    HalfCheetah-v5:
      is_stochastic: false
      shared: {steps: 3000, iterations: 3, discount: 0.9, horizon_weight: 0, episode_length: 200}
      episodes: 3
      models:
        width 64: {width: 64}
        width 8: {width: 8}
    Sticky Shooter: {<<: *paper_agent, is_stochastic: true}
    MinAtar/Asterix-v1: &game
      is_stochastic: true
      has_termination: true
      shared: {steps: 3000, iterations: 3, episode_length: 500}
      episodes: 8
      models:
        window 5: {}
        window 3 and 8 leaves: {window: 3, leaves: 8}
    MinAtar/Breakout-v1: *game
    MinAtar/SpaceInvaders-v1: {<<: *game, episodes: 5}
    Random MDP:
      is_stochastic: true
      has_termination: true
      shared: {steps: 2000, iterations: 4, discount: 0.9}
      episodes: 100
      models:
        exact: {}
rewards_seeds: {first: 400, trials: 10}
rewards_tuning:
  seeds: {first: 1400, trials: 3}
  extra_rollouts: [1, 4, 16]
  step_sizes: [0.03, 0.1, 0.5]

# One method of Figure 3, with calibrated reward.
calibrated_shooter:
  variant: small_window
  algorithm: h_dagger_mc
  seeds: {first: 0, trials: 50}

# The baseline on MinAtar. Settings are arguments of Stable-Baselines3's DQN, the same for all games.
dqn:
  worlds:
    - MinAtar/Asterix-v1
    - MinAtar/Breakout-v1
    - MinAtar/Freeway-v1
    - MinAtar/Seaquest-v1
    - MinAtar/SpaceInvaders-v1
  steps: 100000
  episodes: 30
  seeds: {first: 100, trials: 5}
  tuning_seeds: {first: 1000, trials: 1}
  shared:
    learning_rate: 0.0005
    learning_starts: 2000
    batch_size: 32
    train_freq: 2
    target_update_interval: 500
    exploration_fraction: 0.2
    exploration_final_eps: 0.05
  candidates:
    plain: {}
    five-step returns: &five {n_steps: 5, batch_size: 64, train_freq: 4, learning_rate: 0.001}
    five-step returns, near-sighted: {<<: *five, gamma: 0.95}
    ten-step returns, faster: {<<: *five, n_steps: 10, learning_rate: 0.002}

# A second, untuned baseline: a double, dueling DQN with layer normalisation. It has as many
# gradient steps as the tuned one, and as many evaluation episodes as our agent.
efficient_dqn:
  worlds:
    MinAtar/Asterix-v1: &curve {step_counts: [4000, 12000, 20000, 50000, 100000], episodes: 10}
    MinAtar/Breakout-v1: *curve
    MinAtar/Freeway-v1: {<<: *curve, episodes: 1}
    MinAtar/Seaquest-v1: *curve
    MinAtar/SpaceInvaders-v1: *curve
  seeds: {first: 200, trials: 1}
  settings:
    learning_rate: 0.0005
    learning_starts: 1000
    batch_size: 64
    train_freq: 4
    n_steps: 5
    gamma: 0.97
    tau: 0.02
    target_update_interval: 4
    exploration_fraction: 0.03
    exploration_final_eps: 0.03

# The default agent for continuous actions. `settings` are changes to it, as arguments of `rl.train`.
continuous:
  worlds:
    HalfCheetah-v5: {steps: 20000, episodes: 2}
    Hopper-v5: {steps: 20000, episodes: 5}
    InvertedPendulum-v5: {steps: 10000, episodes: 2}
    Pusher-v5: {steps: 10000, episodes: 10}
    Reacher-v5: {steps: 5000, episodes: 20}
  seeds: {first: 200, trials: 5}
  settings: {}

# The baseline on MuJoCo, with as many steps and evaluation episodes as our agent. The settings are
# arguments of Stable-Baselines3's SAC. They beat its defaults on a development seed of Reacher.
sac:
  worlds:
    HalfCheetah-v5: {step_counts: [10000, 20000], episodes: 2}
    Hopper-v5: {step_counts: [10000, 20000], episodes: 5}
    InvertedPendulum-v5: {step_counts: [5000, 10000], episodes: 2}
    Pusher-v5: {step_counts: [5000, 10000], episodes: 10}
    Reacher-v5: {step_counts: [2500, 5000], episodes: 20}
  seeds: {first: 200, trials: 4}
  settings: {learning_rate: 0.001, ent_coef: auto_0.1, learning_starts: 500}

# The bounds of Talvitie 2018, exactly, on problems small enough for dynamic programming.
bounds_tabular:
  explosion_chance: 0.05  # the probability that the model draws an explosion, not a smudge
  discount: 0.9
  rollout_depth: 20
  iterations: 300  # of tabular H-DAgger-MC
  learning_rate: 30  # of its exponential weights
  trap_depths: [20, 30, 40, 60]  # rollout depths at which to try the counterexample to Lemma 1

# The same bounds by Monte Carlo, along the training of every method in `shooter`.
bounds_shooter:
  seeds: {first: 0, trials: 10}
  iterations: [0, 4, 9, 14, 19, 29]  # measured after each of these; training ends at the last
  reward_range: [-1, 20]  # learned rewards are clipped to it
  starts: 40
  rollouts: 40  # per start; the value error's bias falls as the root of this
  dynamics_rollouts: 2  # per start, for the costly probability of the right next frame

# The project's efficient preset against the paper's H-DAgger-MC with hallucinated reward.
efficiency:
  seeds: {first: 300, trials: 50}  # the preset was developed on others
  efficient: {}  # changes to the preset
  ablation_seeds: {first: 300, trials: 30}
  ablation_variants: [small_window, moving_bullseyes]
  ablation_steps: 100000  # an ablation stops once it has taken this many
  control: small batches only  # but this one runs to the end
  ablations:  # each changes one thing in the preset; the last keeps only its small batches
    full batches: {starts: 500, growth: 0}
    late hallucination: {hallucination_interval: 10}
    no dynamics replay: {dynamics_memory: 0}
    no reward replay: {reward_memory: 0}
    gradient descent: {penalty: null}
    reward after dynamics: {reward_after_dynamics: true}
    small batches only:
      hallucination_interval: 10
      dynamics_memory: 0
      reward_memory: 0
      penalty: null

# Rooms World: a search over learning settings, on maps and seeds that no figure reports.
rooms_tuning:
  screening: {first: 1000, trials: 4}  # a trial's seed also generates its map
  finalists: 3                         # with the defaults, these go on to more trials
  final: {first: 1100, trials: 12}
  episodes: 15
  agents: &rooms_agents                # each is an AgentConfig
    appraisal: {}
    progress: {reward: progress}
    conduciveness: {reward: conduciveness}
    completion: {reward: completion}
    completion_per_goal: {reward: completion, one_chain: false}
    appraisal_one_chain: {one_chain: true}
    no_subgoals: {subgoals: false}
    appraisal_rich: {rich_gateways: true}
    no_subgoals_rich: {subgoals: false, rich_gateways: true}
    forgetful: {remember_blocks: false}
    mood: {mood: true}
    novelty: {novelty: true}
    graded_discrepancy: {graded_discrepancy: true}
    predict_progress: {predict_progress: true}
  grid: {alpha: [0.3, 0.6], gamma: [0.8, 0.9], trace_decay: [0, 0.5], epsilon: [0.03, 0.1]}
  own_grids:                           # of the same size, for agents that learn badly on that one
    completion: {alpha: [0.25, 0.5], gamma: [0.9, 0.97], trace_decay: [0.5, 0.9], initial_value: [0.003, 0.03]}
    completion_per_goal: {alpha: [0.25, 0.5], gamma: [0.8, 0.9], trace_decay: [0.5, 0.9], initial_value: [0.03, 0.1]}
    appraisal_one_chain: &far_sighted {alpha: [0.3, 0.6], gamma: [0.9, 0.99], trace_decay: [0, 0.5], epsilon: [0.03, 0.1]}
    no_subgoals: *far_sighted
    no_subgoals_rich: *far_sighted

# Rooms World: Figures 1 and 2, the controls and the reward loops. Settings are AgentConfig's.
rooms:
  episodes: 15
  maps: [nine_rooms, six_rooms, corridor]  # packaged maps or map files; the first is Figure 2's
  seeds: {trials: 50}
  map_agents: [appraisal, progress, completion_per_goal, forgetful]  # those that run on `maps`
  generated_seeds: {trials: 100}           # all agents; a trial's seed also generates its map
  agents: *rooms_agents                    # each takes its best settings from rooms_tuning, or appraisal's
  # These also run with the appraisal agent's best settings, so that only one thing differs.
  matched: [progress, conduciveness, mood, novelty, graded_discrepancy, predict_progress]
  sensitivity_seeds: {trials: 16}
  sensitivity_episodes: 10
  sensitivity:                             # agent, setting, values to try one at a time
    appraisal:
      subgoal_conduciveness: [[0.5, -1], [0.1, -1], [0.25, -1], [0.75, -1], [1, -1], [0.5, -0.75], [0.5, -0.5]]
      house_conduciveness: [[1, -0.1], [1, -0.03], [1, -0.3], [1, -1]]
    progress:
      step_cost: [0.01, 0.001, 0.1, 0.3]
  loop_map: six_rooms
  loop_seeds: {trials: 10}
  loops:
    none: {}
    sharp_discrepancy: {discrepancy: [0, 1]}
    even_subgoals: {subgoal_conduciveness: [1, -1]}
    lift_stored: {lift_stored: true}
    harsh_house: {house_conduciveness: [1, -1]}
    no_learning: {alpha: 0}

# Goal-directed autonomy in a changing Rooms World. A trial's seed also generates its map.
autonomy:
  seeds: {first: 100, trials: 60}
  practice: {episodes: 15}  # an AgentConfig
  shifts: 4                 # scored shifts per trial
  # `rate` counts jams, and errands of the mover, per 1,000 cycles. `recipe` is a ChangeRecipe.
  cases:
    still: {rate: 0, agents: [full, planned, replanner, nearest_first, plain, no_explanation]}
    changing:
      rate: 1
      agents: [full, planned, replanner, nearest_first, plain, no_detection, no_explanation,
               no_generation, no_management, no_urgency, no_control, unweighted]
    dim:
      rate: 1
      recipe: {dim_chance: 0.5}
      agents: [full, planned, replanner, nearest_first, plain, unweighted, fixed_glances]
    deadlines:
      rate: 1
      recipe: {deadline_chance: 1, deadline_range: [0.1, 0.8]}
      agents: [full, planned, replanner, nearest_first, plain, no_urgency, no_control]
  # `settings` are fields of Autonomy, or alpha and epsilon. An agent starts from the best settings
  # of the one that it is `like`, and its `grid` is searched in all the cases that change.
  tuning_seeds: {first: 2000, trials: 10}
  agents:
    full:
      grid: {epsilon: [0, 0.03], patience: [0.5, 1], horizon: [300, 1000], threshold: [0.4, 0.65]}
    planned:
      settings: {planned_routes: true}
      grid: {patience: [0.25, 0.5, 1, 2], horizon: [300, 1000], threshold: [0.4, 0.65]}
    replanner:
      settings: {planned_routes: true, explanation: false, threshold: 0, urgency: false,
                 control: false, earliest_deadline: true}
      grid: {patience: [0.25, 0.5, 1, 2], glances: [1, 2, 3, 5]}
    nearest_first:
      settings: {planned_routes: true, explanation: false, threshold: 0, urgency: false,
                 control: false}
      grid: {patience: [0.25, 0.5, 1, 2], glances: [1, 2, 3, 5]}
    plain:
      settings: {detection: false, explanation: false, generation: false, management: false}
      grid: {alpha: [0, 0.03, 0.1, 0.3], epsilon: [0, 0.03, 0.1, 0.3]}
    no_detection: {like: full, settings: {detection: false}}
    no_explanation: {like: full, settings: {explanation: false}, grid: {patience: [0.25, 0.5, 1, 2]}}
    no_generation: {like: full, settings: {generation: false}, grid: {alpha: [0, 0.1], epsilon: [0.03, 0.1]}}
    no_management: {like: full, settings: {management: false}}
    no_urgency: {like: full, settings: {urgency: false}}
    no_control: {like: full, settings: {control: false}}
    unweighted: {like: full, settings: {threshold: 0}}
    fixed_glances: {like: full, settings: {threshold: 0}, grid: {glances: [2, 3, 5]}}
  timeline_map: nine_rooms
  timeline_changes:
    time_limit: 1500
    deadlines: {2: 150, 3: 400}
    errands: [{at: 300, block: 3, to: [f, 0, 1]}]
    jams: [{at: 450, door: [d, g], lasts: 150}]

# What a fresh clone trains, and compares with the frozen runs of Figure 3.
quickstart:
  variant: small_window
  algorithm: h_dagger_mc
  rewards: [perfect, env, hallucinated]
  trials: 4  # the first of Figure 3's seeds
