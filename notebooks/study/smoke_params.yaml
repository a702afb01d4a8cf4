# The reduced sections of params.yaml that `make smoke` and the pipeline test run.
shooter:
  variants:
    moving_bullseyes: {moving_bullseyes: true, window_width: 7, window_height: 7}
    small_window: {moving_bullseyes: false, window_width: 7, window_height: 5}
  algorithms: [dagger_mc, h_dagger_mc]
  rewards: [perfect, env, hallucinated]
  train: {iterations: 3, starts: 10, rollouts_per_action: 2, rollout_depth: 4, episode_length: 12}
tuning: {step_sizes: [1e-2, 0.5], last_iterations: 2, seeds: {first: 1000, trials: 1}}
wider_tuning: {above: [1.0], below: [1e-3]}
figure_3: {seeds: {trials: 2}, baseline_episodes: 4}
game: {variant: small_window, first_step: 7, rollouts: 2, seeds: {trials: 1}}
ablations:
  seeds: {trials: 2}
  studies:
    Cost in $ and $:
      variant: small_window
      rewards: [perfect, hallucinated]
      paper: {None: small_window}
      settings: {unrolled: {unrolled: true}, random: {exploration: random}}
catch: {world: rewardlab/Catch-v0, steps: 60, iterations: 2, leaves: [150, 8], reward: [env, hallucinated], seeds: {trials: 2}, episodes: 2, eval_episodes: 1}
stock_worlds:
  worlds:
    MinAtar/Breakout-v1: {steps: 60, episodes: 4}
    CartPole-v1: {steps: 40, episodes: 1}
  seeds: {trials: 2}
  curve_seeds: {trials: 1}
  random_episodes: 2
  mdp_seeds: {trials: 2}
  mdp_steps: 40
  mdp_scales: [1]
continuous:
  worlds: {Reacher-v5: {steps: 20, episodes: 1}}
  seeds: {trials: 2}
  settings: {iterations: 1, width: 8, rollout_depth: 3}
rewards:
  held_out_rollouts: 10
  worlds:
    Sticky Shooter:
      is_stochastic: true
      shared: {iterations: 2, starts: 5, rollouts_per_action: 1, rollout_depth: 4}
      episodes: 1
      models: {large: {window: 5}, small: {window: 3}}
    MinAtar/Breakout-v1:
      is_stochastic: true
      has_termination: true
      shared: {steps: 100, iterations: 1, episode_length: 20, discount: 0.5, horizon_weight: 0}
      episodes: 4
      models: {large: {}, small: {window: 3}}
    Random MDP:
      is_stochastic: true
      has_termination: true
      shared: {steps: 40, iterations: 2, discount: 0.5}
      episodes: 1
      models: {exact: {}}
rewards_seeds: {trials: 2}
rewards_tuning: {seeds: {first: 1000, trials: 2}, extra_rollouts: [1, 4], step_sizes: [0.1]}
calibrated_shooter: {variant: small_window, algorithm: h_dagger_mc, seeds: {trials: 2}}
efficiency:
  seeds: {first: 100, trials: 2}
  efficient: {iterations: 3, starts: 5, growth: 2}
  ablation_seeds: {first: 100, trials: 2}
  ablation_variants: [small_window]
  ablation_steps: 200
  control: small batches only
  ablations: {small batches only: {penalty: null, reward_memory: 0}}
quickstart: {variant: small_window, algorithm: h_dagger_mc, rewards: [hallucinated], trials: 2}
bounds_tabular:
  explosion_chance: 0.05
  discount: 0.9
  rollout_depth: 4
  iterations: 3
  learning_rate: 30
  trap_depths: [40]
bounds_shooter:
  seeds: {first: 0, trials: 2}
  iterations: [0, 1]
  reward_range: [-1, 20]
  starts: 2
  rollouts: 2
  dynamics_rollouts: 1
rooms_tuning:
  screening: {first: 1000, trials: 1}
  finalists: 1
  final: {first: 1100, trials: 1}
  episodes: 2
  agents: &rooms_agents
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
  grid: {alpha: [0.4]}
  own_grids: {completion: {gamma: [0.95]}}
rooms:
  episodes: 2
  maps: [six_rooms]
  seeds: {trials: 2}
  map_agents: [appraisal, progress, completion_per_goal, forgetful]
  generated_seeds: {trials: 2}
  agents: *rooms_agents
  matched: [progress]
  sensitivity_seeds: {trials: 2}
  sensitivity_episodes: 2
  sensitivity:
    appraisal: {subgoal_conduciveness: [[0.5, -1], [0.75, -1]]}
    progress: {step_cost: [0.01]}
  loop_map: six_rooms
  loop_seeds: {trials: 2}
  loops:
    none: {}
    sharp_discrepancy: {discrepancy: [0, 1]}
autonomy:
  seeds: {first: 100, trials: 2}
  practice: {episodes: 3}
  shifts: 1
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
  tuning_seeds: {first: 2000, trials: 1}
  agents:
    full:
      grid: {epsilon: [0]}
    planned:
      settings: {planned_routes: true}
      grid: {patience: [0.25]}
    replanner:
      settings: {planned_routes: true, explanation: false, threshold: 0, urgency: false,
                 control: false, earliest_deadline: true}
      grid: {patience: [0.25]}
    nearest_first:
      settings: {planned_routes: true, explanation: false, threshold: 0, urgency: false,
                 control: false}
      grid: {patience: [0.25]}
    plain:
      settings: {detection: false, explanation: false, generation: false, management: false}
      grid: {alpha: [0]}
    no_detection: {like: full, settings: {detection: false}}
    no_explanation: {like: full, settings: {explanation: false}, grid: {patience: [0.25]}}
    no_generation: {like: full, settings: {generation: false}, grid: {alpha: [0]}}
    no_management: {like: full, settings: {management: false}}
    no_urgency: {like: full, settings: {urgency: false}}
    no_control: {like: full, settings: {control: false}}
    unweighted: {like: full, settings: {threshold: 0}}
    fixed_glances: {like: full, settings: {threshold: 0}, grid: {glances: [2]}}
  timeline_map: nine_rooms
  timeline_changes:
    time_limit: 1500
    deadlines: {2: 150, 3: 400}
    errands: [{at: 300, block: 3, to: [f, 0, 1]}]
    jams: [{at: 450, door: [d, g], lasts: 150}]
