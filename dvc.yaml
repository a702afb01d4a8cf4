# A run_* stage trains and writes to data/. A plot_* stage draws from data/ and writes to figures/.
# A stage's `deps` list its notebook and input tables, the pinned libraries, and the source that it
# imports. A stage that reads an unlisted file fails with the line to add. See docs/pipeline.md.
plots:
  - figures/shooter/figure_3.png
  - figures/efficiency/returns.png
  - figures/shooter/step_sizes.csv:
      template: scatter
      x: step_size
      y: estimate
      y_label: final return

stages:  # last, so that a new stage can go at the end of the file
  run_tuning:
    desc: Step sizes for Figure 3
    cmd: python -m rewardlab.pipeline run notebooks/run/tuning.ipynb section=tuning
    params: [shooter, tuning]
    outs: [data/tuning: &kept {cache: false, persist: true}]  # in git, and replaced atomically
    deps: [
      notebooks/run/tuning.ipynb, notebooks/study/__init__.py, notebooks/study/shooter.py,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/shooter.py,
      src/rewardlab/mbrl/envs/shooter_rules.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py]

  run_shooter:
    desc: The runs behind Figure 3
    cmd: python -m rewardlab.pipeline run notebooks/run/shooter.ipynb section=figure_3
    params: [shooter, figure_3]
    outs: [data/shooter: *kept]
    deps: [
      notebooks/run/shooter.ipynb, notebooks/study/__init__.py, notebooks/study/shooter.py,
      data/tuning/step_sizes.csv, data/tuning/returns.csv,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/evaluation.py,
      src/rewardlab/mbrl/factories.py, src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py,
      src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/shooter.py, src/rewardlab/mbrl/envs/shooter_rules.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/pixel, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/one_ply.py]

  run_wider_tuning:
    desc: Step sizes beyond the edges of the paper's grid
    cmd: python -m rewardlab.pipeline run notebooks/run/wider_tuning.ipynb section=wider_tuning
    params: [shooter, tuning, wider_tuning]
    outs: [data/wider_tuning: *kept]
    deps: [
      notebooks/run/wider_tuning.ipynb, notebooks/study/__init__.py, notebooks/study/shooter.py,
      data/tuning, data/shooter,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/shooter.py,
      src/rewardlab/mbrl/envs/shooter_rules.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py]

  run_game:
    desc: The frames of Figures 1 and 2
    cmd: python -m rewardlab.pipeline run notebooks/run/game.ipynb section=game
    params: [shooter, game]
    outs: [data/game: *kept]
    deps: [
      notebooks/run/game.ipynb, notebooks/study/__init__.py, notebooks/study/shooter.py,
      data/tuning/step_sizes.csv,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/inspection.py, src/rewardlab/mbrl/interrupts.py,
      src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/shooter.py, src/rewardlab/mbrl/envs/shooter_rules.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/pixel, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/one_ply.py]

  run_ablations:
    desc: One change at a time to H-DAgger-MC
    cmd: python -m rewardlab.pipeline run notebooks/run/ablations.ipynb section=ablations
    params: [shooter, ablations]
    outs: [data/ablations: *kept]
    deps: [
      notebooks/run/ablations.ipynb, notebooks/study/__init__.py, notebooks/study/shooter.py,
      data/tuning/step_sizes.csv, data/tuning/returns.csv,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/shooter.py,
      src/rewardlab/mbrl/envs/shooter_rules.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py]

  run_catch:
    desc: Both rewards on Catch, a small Gymnasium game
    cmd: python -m rewardlab.pipeline run notebooks/run/compare.ipynb section=catch
    params: [catch]
    outs: [data/catch: *kept]
    deps: [
      notebooks/run/compare.ipynb, notebooks/study/__init__.py,
      notebooks/study/frozen_comparison.py,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/comparison.py, src/rewardlab/files.py,
      src/rewardlab/pipeline, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/evaluation.py,
      src/rewardlab/mbrl/factories.py, src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py,
      src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/logs.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/catch.py, src/rewardlab/mbrl/envs/gymnasium_env.py,
      src/rewardlab/mbrl/envs/spaces.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/decision_tree.py,
      src/rewardlab/mbrl/models/pair_reward.py, src/rewardlab/mbrl/models/pair_reward_kernels.py,
      src/rewardlab/mbrl/models/pixel, src/rewardlab/mbrl/models/pixel_trees.py,
      src/rewardlab/mbrl/models/pixel_trees_kernels.py, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/one_ply.py,
      src/rewardlab/mbrl/planners/shooting.py, src/rewardlab/mbrl/planners/optimism.py,
      src/rewardlab/mbrl/planners/value_features.py, src/rewardlab/mbrl/planners/value_function.py,
      src/rewardlab/mbrl/agent_presets.py, src/rewardlab/mbrl/models/noise.py,
      src/rewardlab/mbrl/models/successor_table.py, src/rewardlab/mbrl/planners/approximators.py]

  run_dqn:
    desc: DQN on MinAtar. It needs the `dqn` extra and takes hours, so it is frozen
    cmd: python -m rewardlab.pipeline run notebooks/run/dqn.ipynb section=dqn
    params: [dqn]
    frozen: true
    outs: [data/dqn: *kept]
    meta: {unchecked_deps: [src/rewardlab]}  # so an edit to the library leaves it fresh
    deps: [notebooks/run/dqn.ipynb, benchmarks/dqn.py]

  run_efficient_dqn:
    desc: A data-efficient DQN on MinAtar, with learning curves. It needs the `dqn` extra too
    cmd: python -m rewardlab.pipeline run notebooks/run/baseline.ipynb section=efficient_dqn
    params: [efficient_dqn]
    frozen: true
    outs: [data/efficient_dqn: *kept]
    meta: {unchecked_deps: [src/rewardlab]}
    deps: [notebooks/run/baseline.ipynb, benchmarks/baselines.py]

  run_sac:
    desc: SAC on MuJoCo. It needs the `dqn` and `mujoco` extras
    cmd: python -m rewardlab.pipeline run notebooks/run/baseline.ipynb section=sac
    params: [sac]
    frozen: true
    outs: [data/sac: *kept]
    meta: {unchecked_deps: [src/rewardlab]}
    deps: [notebooks/run/baseline.ipynb, benchmarks/baselines.py]

  run_stock_worlds:
    desc: The default agent on Gymnasium benchmarks
    cmd: python -m rewardlab.pipeline run notebooks/run/stock_worlds.ipynb section=stock_worlds
    params: [stock_worlds]
    outs: [data/stock_worlds: *kept]
    deps: [
      notebooks/run/stock_worlds.ipynb, data/dqn/scores.csv,
      notebooks/study/__init__.py, notebooks/study/random_mdps.py,
      src/rewardlab/mbrl/models/tabular.py, src/rewardlab/mbrl/planners/value_iteration.py,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/evaluation.py,
      src/rewardlab/mbrl/factories.py, src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py,
      src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/gymnasium_env.py, src/rewardlab/mbrl/envs/spaces.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/decision_tree.py, src/rewardlab/mbrl/models/fourier.py,
      src/rewardlab/mbrl/models/residuals.py,
      src/rewardlab/mbrl/models/pair_reward.py, src/rewardlab/mbrl/models/pair_reward_kernels.py,
      src/rewardlab/mbrl/models/pixel, src/rewardlab/mbrl/models/pixel_trees.py,
      src/rewardlab/mbrl/models/pixel_trees_kernels.py, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/one_ply.py,
      src/rewardlab/mbrl/planners/shooting.py, src/rewardlab/mbrl/planners/optimism.py,
      src/rewardlab/mbrl/planners/value_features.py, src/rewardlab/mbrl/planners/value_function.py,
      src/rewardlab/mbrl/agent_presets.py, src/rewardlab/mbrl/models/noise.py,
      src/rewardlab/mbrl/models/successor_table.py, src/rewardlab/mbrl/planners/approximators.py]

  run_continuous:
    desc: The default agent for continuous actions, on MuJoCo
    cmd: python -m rewardlab.pipeline run notebooks/run/continuous.ipynb section=continuous
    params: [continuous]
    outs: [data/continuous: *kept]
    deps: [
      notebooks/run/continuous.ipynb,
      constraints/numerical.txt, constraints/mujoco.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/agent_presets.py,
      src/rewardlab/mbrl/algorithm.py, src/rewardlab/mbrl/collectors.py,
      src/rewardlab/mbrl/config.py, src/rewardlab/mbrl/continuous_preset.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/evaluation.py,
      src/rewardlab/mbrl/factories.py, src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py,
      src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/gymnasium_env.py, src/rewardlab/mbrl/envs/spaces.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/decision_tree.py, src/rewardlab/mbrl/models/network.py,
      src/rewardlab/mbrl/models/neural.py, src/rewardlab/mbrl/models/noise.py,
      src/rewardlab/mbrl/models/residuals.py, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/approximators.py,
      src/rewardlab/mbrl/planners/cem.py, src/rewardlab/mbrl/planners/neural_value.py,
      src/rewardlab/mbrl/planners/one_ply.py, src/rewardlab/mbrl/planners/optimism.py,
      src/rewardlab/mbrl/planners/value_features.py, src/rewardlab/mbrl/planners/value_function.py]

  run_rewards_tuning:
    desc: The choices behind the study of rewards, on tuning seeds
    cmd: python -m rewardlab.pipeline run notebooks/run/rewards_tuning.ipynb section=rewards_tuning
    params: [rewards, rewards_tuning]
    outs: [data/rewards_tuning: *kept]
    deps: [
      notebooks/run/rewards_tuning.ipynb,
      notebooks/study/__init__.py, notebooks/study/random_mdps.py, notebooks/study/rewards.py,
      notebooks/study/stochastic_envs.py,
      constraints/numerical.txt, constraints/mujoco.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/evaluation.py,
      src/rewardlab/mbrl/factories.py, src/rewardlab/mbrl/forecast.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/gymnasium_env.py,
      src/rewardlab/mbrl/envs/shooter.py, src/rewardlab/mbrl/envs/shooter_rules.py,
      src/rewardlab/mbrl/envs/spaces.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/decision_tree.py,
      src/rewardlab/mbrl/calibration.py, src/rewardlab/mbrl/continuous_preset.py,
      src/rewardlab/mbrl/models/network.py, src/rewardlab/mbrl/models/neural.py,
      src/rewardlab/mbrl/models/tabular.py, src/rewardlab/mbrl/planners/cem.py,
      src/rewardlab/mbrl/planners/neural_value.py, src/rewardlab/mbrl/planners/value_iteration.py,
      src/rewardlab/mbrl/models/residuals.py, src/rewardlab/mbrl/models/pair_reward.py,
      src/rewardlab/mbrl/models/pair_reward_kernels.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/pixel_trees.py, src/rewardlab/mbrl/models/pixel_trees_kernels.py,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py, src/rewardlab/mbrl/planners/shooting.py,
      src/rewardlab/mbrl/planners/optimism.py,
      src/rewardlab/mbrl/planners/value_features.py, src/rewardlab/mbrl/planners/value_function.py,
      src/rewardlab/mbrl/agent_presets.py, src/rewardlab/mbrl/models/noise.py,
      src/rewardlab/mbrl/models/successor_table.py, src/rewardlab/mbrl/planners/approximators.py]

  run_rewards:
    desc: Each kind of reward, with a strong and a weak dynamics model
    cmd: python -m rewardlab.pipeline run notebooks/run/rewards.ipynb section=rewards_seeds
    params: [rewards, rewards_seeds]
    outs: [data/rewards: *kept]
    deps: [
      notebooks/run/rewards.ipynb, data/rewards_tuning/step_sizes.csv,
      notebooks/study/__init__.py, notebooks/study/random_mdps.py, notebooks/study/rewards.py,
      notebooks/study/stochastic_envs.py,
      constraints/numerical.txt, constraints/mujoco.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/evaluation.py,
      src/rewardlab/mbrl/factories.py, src/rewardlab/mbrl/forecast.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/gymnasium_env.py,
      src/rewardlab/mbrl/envs/shooter.py, src/rewardlab/mbrl/envs/shooter_rules.py,
      src/rewardlab/mbrl/envs/spaces.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/decision_tree.py,
      src/rewardlab/mbrl/calibration.py, src/rewardlab/mbrl/continuous_preset.py,
      src/rewardlab/mbrl/models/network.py, src/rewardlab/mbrl/models/neural.py,
      src/rewardlab/mbrl/models/tabular.py, src/rewardlab/mbrl/planners/cem.py,
      src/rewardlab/mbrl/planners/neural_value.py, src/rewardlab/mbrl/planners/value_iteration.py,
      src/rewardlab/mbrl/models/residuals.py, src/rewardlab/mbrl/models/pair_reward.py,
      src/rewardlab/mbrl/models/pair_reward_kernels.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/pixel_trees.py, src/rewardlab/mbrl/models/pixel_trees_kernels.py,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py, src/rewardlab/mbrl/planners/shooting.py,
      src/rewardlab/mbrl/planners/optimism.py,
      src/rewardlab/mbrl/planners/value_features.py, src/rewardlab/mbrl/planners/value_function.py,
      src/rewardlab/mbrl/agent_presets.py, src/rewardlab/mbrl/models/noise.py,
      src/rewardlab/mbrl/models/successor_table.py, src/rewardlab/mbrl/planners/approximators.py]

  run_calibrated_shooter:
    desc: Calibrated reward in one setting of Figure 3
    cmd: python -m rewardlab.pipeline run notebooks/run/calibrated_shooter.ipynb section=calibrated_shooter
    params: [shooter, calibrated_shooter]
    outs: [data/calibrated_shooter: *kept]
    deps: [
      notebooks/run/calibrated_shooter.ipynb, notebooks/study/__init__.py,
      notebooks/study/shooter.py, data/tuning/step_sizes.csv, data/tuning/returns.csv,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/calibration.py, src/rewardlab/mbrl/interrupts.py,
      src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/shooter.py, src/rewardlab/mbrl/envs/shooter_rules.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/pixel, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/one_ply.py]

  run_bounds_tabular:
    desc: The bounds, exactly, on small problems
    cmd: python -m rewardlab.pipeline run notebooks/run/bounds_tabular.ipynb section=bounds_tabular
    params: [bounds_tabular]
    outs: [data/bounds/example.csv: *kept, data/bounds/regret.csv: *kept,
           data/bounds/trap.csv: *kept]
    deps: [
      notebooks/run/bounds_tabular.ipynb,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/bounds, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/rollouts.py,
      src/rewardlab/mbrl/validation.py]

  run_bounds_shooter:
    desc: The bounds along training on Shooter
    cmd: python -m rewardlab.pipeline run notebooks/run/bounds_shooter.ipynb section=bounds_shooter
    params: [shooter, bounds_shooter]
    outs: [data/bounds/shooter.csv: *kept]
    deps: [
      notebooks/run/bounds_shooter.ipynb, notebooks/study/__init__.py, notebooks/study/shooter.py,
      data/tuning/step_sizes.csv,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py, src/rewardlab/mbrl/bounds,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/shooter.py,
      src/rewardlab/mbrl/envs/shooter_rules.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py]

  run_efficiency:
    desc: The efficient preset against the paper's
    cmd: python -m rewardlab.pipeline run notebooks/run/efficiency.ipynb section=efficiency
    params: [shooter, efficiency]
    outs: [data/efficiency: *kept]
    deps: [
      notebooks/run/efficiency.ipynb, notebooks/study/__init__.py, notebooks/study/shooter.py,
      data/tuning/step_sizes.csv, data/tuning/returns.csv,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/shooter.py,
      src/rewardlab/mbrl/envs/shooter_rules.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py]

  run_rooms_tuning:
    desc: Learning settings for the Rooms World agents
    cmd: python -m rewardlab.pipeline run notebooks/run/rooms_tuning.ipynb section=rooms_tuning
    params: [rooms_tuning]
    outs: [data/rooms_tuning: *kept]
    deps: [
      notebooks/run/rooms_tuning.ipynb,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py, src/rewardlab/appraisal/__init__.py,
      src/rewardlab/appraisal/agent, src/rewardlab/appraisal/envs]

  run_rooms:
    desc: The appraisal agent and its controls
    cmd: python -m rewardlab.pipeline run notebooks/run/rooms.ipynb section=rooms
    params: [rooms]
    outs: [data/rooms: *kept]
    deps: [
      notebooks/run/rooms.ipynb, data/rooms_tuning/chosen.csv,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py, src/rewardlab/appraisal/__init__.py,
      src/rewardlab/appraisal/agent, src/rewardlab/appraisal/envs, src/rewardlab/appraisal/maps]

  run_autonomy:
    desc: Goal-directed autonomy in a changing environment
    cmd: python -m rewardlab.pipeline run notebooks/run/autonomy.ipynb section=autonomy
    params: [autonomy]
    outs: [data/autonomy: *kept]
    deps: [
      notebooks/run/autonomy.ipynb,
      constraints/numerical.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/settings.py, src/rewardlab/appraisal/__init__.py,
      src/rewardlab/appraisal/agent, src/rewardlab/appraisal/autonomy,
      src/rewardlab/appraisal/envs, src/rewardlab/appraisal/maps,
      src/rewardlab/appraisal/autonomy/schemas.yaml]

  plot_tour:
    desc: A first look at the main idea
    cmd: python -m rewardlab.pipeline render notebooks/00_tour.ipynb
    outs: [figures/tour: *kept, notebooks/executed/00_tour.ipynb: *kept]
    deps: [
      notebooks/00_tour.ipynb, data/game, data/shooter,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/inspection.py, src/rewardlab/mbrl/interrupts.py,
      src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/shooter.py, src/rewardlab/mbrl/envs/shooter_rules.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/pixel, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/one_ply.py]

  plot_game:
    desc: Figures 1 and 2
    cmd: python -m rewardlab.pipeline render notebooks/01_shooter.ipynb
    outs: [figures/game: *kept, notebooks/executed/01_shooter.ipynb: *kept]
    deps: [
      notebooks/01_shooter.ipynb, data/game,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/inspection.py, src/rewardlab/mbrl/interrupts.py,
      src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/shooter.py, src/rewardlab/mbrl/envs/shooter_rules.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/pixel, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/one_ply.py]

  plot_shooter:
    desc: Figure 3, and the effect of the step size
    cmd: python -m rewardlab.pipeline render notebooks/02_figure_3.ipynb
    outs: [figures/shooter: *kept, notebooks/executed/02_figure_3.ipynb: *kept]
    deps: [
      notebooks/02_figure_3.ipynb, notebooks/study/__init__.py, notebooks/study/claims.py,
      data/shooter, data/tuning, data/wider_tuning, data/game,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/evaluation.py,
      src/rewardlab/mbrl/factories.py, src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py,
      src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/shooter.py, src/rewardlab/mbrl/envs/shooter_rules.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/pixel, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/one_ply.py]

  plot_ablations:
    desc: The ablations
    cmd: python -m rewardlab.pipeline render notebooks/03_ablations.ipynb
    params: [shooter, ablations]
    outs: [figures/ablations: *kept, notebooks/executed/03_ablations.ipynb: *kept]
    deps: [
      notebooks/03_ablations.ipynb, data/ablations, data/shooter,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/shooter.py,
      src/rewardlab/mbrl/envs/shooter_rules.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py]

  plot_catch:
    desc: Catch
    cmd: python -m rewardlab.pipeline render notebooks/04_your_own_world.ipynb
    params: [catch]
    outs: [figures/catch: *kept, notebooks/executed/04_your_own_world.ipynb: *kept]
    deps: [
      notebooks/04_your_own_world.ipynb, notebooks/study/__init__.py,
      notebooks/study/frozen_comparison.py, data/catch,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/comparison.py, src/rewardlab/files.py,
      src/rewardlab/pipeline, src/rewardlab/report, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/evaluation.py,
      src/rewardlab/mbrl/factories.py, src/rewardlab/mbrl/inspection.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/logs.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/catch.py,
      src/rewardlab/mbrl/envs/gymnasium_env.py, src/rewardlab/mbrl/envs/spaces.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/decision_tree.py, src/rewardlab/mbrl/models/pair_reward.py,
      src/rewardlab/mbrl/models/pair_reward_kernels.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/pixel_trees.py, src/rewardlab/mbrl/models/pixel_trees_kernels.py,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py, src/rewardlab/mbrl/planners/shooting.py,
      src/rewardlab/mbrl/planners/optimism.py,
      src/rewardlab/mbrl/planners/value_features.py, src/rewardlab/mbrl/planners/value_function.py,
      src/rewardlab/mbrl/agent_presets.py, src/rewardlab/mbrl/models/noise.py,
      src/rewardlab/mbrl/models/successor_table.py, src/rewardlab/mbrl/planners/approximators.py]

  plot_stock_worlds:
    desc: The default agent, beside its targets and DQN
    cmd: python -m rewardlab.pipeline render notebooks/05_stock_worlds.ipynb
    params: [stock_worlds, dqn]
    outs: [figures/stock_worlds: *kept, notebooks/executed/05_stock_worlds.ipynb: *kept]
    deps: [
      notebooks/05_stock_worlds.ipynb, notebooks/study/__init__.py, notebooks/study/claims.py,
      data/stock_worlds, data/efficient_dqn,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/comparison.py, src/rewardlab/files.py,
      src/rewardlab/pipeline, src/rewardlab/report, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/evaluation.py,
      src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/inspection.py, src/rewardlab/mbrl/interrupts.py,
      src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/logs.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/gymnasium_env.py, src/rewardlab/mbrl/envs/spaces.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/decision_tree.py, src/rewardlab/mbrl/models/fourier.py,
      src/rewardlab/mbrl/models/residuals.py,
      src/rewardlab/mbrl/models/pair_reward.py, src/rewardlab/mbrl/models/pair_reward_kernels.py,
      src/rewardlab/mbrl/models/pixel, src/rewardlab/mbrl/models/pixel_trees.py,
      src/rewardlab/mbrl/models/pixel_trees_kernels.py, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/one_ply.py,
      src/rewardlab/mbrl/planners/shooting.py, src/rewardlab/mbrl/planners/optimism.py,
      src/rewardlab/mbrl/planners/value_features.py, src/rewardlab/mbrl/planners/value_function.py,
      src/rewardlab/mbrl/agent_presets.py, src/rewardlab/mbrl/models/noise.py,
      src/rewardlab/mbrl/models/successor_table.py, src/rewardlab/mbrl/planners/approximators.py]

  plot_bounds:
    desc: The bounds
    cmd: python -m rewardlab.pipeline render notebooks/06_bounds.ipynb
    outs: [figures/bounds: *kept, notebooks/executed/06_bounds.ipynb: *kept]
    deps: [
      notebooks/06_bounds.ipynb, notebooks/study/__init__.py, notebooks/study/claims.py,
      data/bounds, data/shooter/baselines.csv,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py, src/rewardlab/mbrl/bounds,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/shooter.py,
      src/rewardlab/mbrl/envs/shooter_rules.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py]

  plot_efficiency:
    desc: The efficient preset
    cmd: python -m rewardlab.pipeline render notebooks/07_efficiency.ipynb
    params: [shooter, efficiency]
    outs: [figures/efficiency: *kept, notebooks/executed/07_efficiency.ipynb: *kept]
    deps: [
      notebooks/07_efficiency.ipynb, notebooks/study/__init__.py, notebooks/study/claims.py,
      data/efficiency, data/shooter,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/shooter.py,
      src/rewardlab/mbrl/envs/shooter_rules.py, src/rewardlab/mbrl/models/__init__.py,
      src/rewardlab/mbrl/models/base.py, src/rewardlab/mbrl/models/pixel,
      src/rewardlab/mbrl/models/wrappers.py, src/rewardlab/mbrl/planners/__init__.py,
      src/rewardlab/mbrl/planners/one_ply.py]

  plot_rooms:
    desc: Rooms World
    cmd: python -m rewardlab.pipeline render notebooks/08_rooms_world.ipynb
    outs: [figures/rooms: *kept, notebooks/executed/08_rooms_world.ipynb: *kept]
    deps: [
      notebooks/08_rooms_world.ipynb, notebooks/study/__init__.py, notebooks/study/claims.py,
      data/rooms, data/rooms_tuning,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py, src/rewardlab/appraisal/__init__.py,
      src/rewardlab/appraisal/agent, src/rewardlab/appraisal/envs, src/rewardlab/appraisal/maps]

  plot_autonomy:
    desc: Goal-directed autonomy
    cmd: python -m rewardlab.pipeline render notebooks/09_autonomy.ipynb
    outs: [figures/autonomy: *kept, notebooks/executed/09_autonomy.ipynb: *kept]
    deps: [
      notebooks/09_autonomy.ipynb, notebooks/study/__init__.py, notebooks/study/claims.py,
      data/autonomy,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py, src/rewardlab/appraisal/__init__.py,
      src/rewardlab/appraisal/agent, src/rewardlab/appraisal/autonomy,
      src/rewardlab/appraisal/envs, src/rewardlab/appraisal/autonomy/schemas.yaml]

  plot_continuous:
    desc: Our agent with continuous actions, beside SAC
    cmd: python -m rewardlab.pipeline render notebooks/11_continuous_actions.ipynb
    outs: [figures/continuous: *kept, notebooks/executed/11_continuous_actions.ipynb: *kept]
    deps: [
      notebooks/11_continuous_actions.ipynb, notebooks/study/__init__.py, notebooks/study/claims.py,
      data/continuous, data/sac,
      constraints/numerical.txt, constraints/plotting.txt, constraints/mujoco.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py, src/rewardlab/mbrl/inspection.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/agent_presets.py,
      src/rewardlab/mbrl/algorithm.py, src/rewardlab/mbrl/collectors.py,
      src/rewardlab/mbrl/config.py, src/rewardlab/mbrl/continuous_preset.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/evaluation.py,
      src/rewardlab/mbrl/factories.py, src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py,
      src/rewardlab/mbrl/policies.py, src/rewardlab/mbrl/presets.py,
      src/rewardlab/mbrl/protocols.py, src/rewardlab/mbrl/replay_buffer.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rng.py, src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py,
      src/rewardlab/mbrl/validation.py, src/rewardlab/mbrl/world_model.py,
      src/rewardlab/mbrl/adapters/__init__.py, src/rewardlab/mbrl/adapters/components.py,
      src/rewardlab/mbrl/adapters/env.py, src/rewardlab/mbrl/envs/__init__.py,
      src/rewardlab/mbrl/envs/gymnasium_env.py, src/rewardlab/mbrl/envs/spaces.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/decision_tree.py, src/rewardlab/mbrl/models/network.py,
      src/rewardlab/mbrl/models/neural.py, src/rewardlab/mbrl/models/noise.py,
      src/rewardlab/mbrl/models/residuals.py, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/approximators.py,
      src/rewardlab/mbrl/planners/cem.py, src/rewardlab/mbrl/planners/neural_value.py,
      src/rewardlab/mbrl/planners/one_ply.py, src/rewardlab/mbrl/planners/optimism.py,
      src/rewardlab/mbrl/planners/value_features.py, src/rewardlab/mbrl/planners/value_function.py]

  plot_rewards:
    desc: Which reward to use, from the coin example to nine environments
    cmd: python -m rewardlab.pipeline render notebooks/12_which_reward.ipynb
    params: [rewards]
    outs: [figures/rewards: *kept, notebooks/executed/12_which_reward.ipynb: *kept]
    deps: [
      notebooks/12_which_reward.ipynb, notebooks/study/__init__.py, notebooks/study/claims.py,
      notebooks/study/pooling.py,
      data/rewards, data/rewards_tuning, data/shooter, data/calibrated_shooter,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/calibration.py,
      src/rewardlab/mbrl/config.py, src/rewardlab/mbrl/logs.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/reward_examples.py, src/rewardlab/mbrl/rollouts.py,
      src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/validation.py]

  plot_claims:
    desc: Gathers the claims that the other notebooks test
    cmd: python -m rewardlab.pipeline render notebooks/10_claims.ipynb
    outs: [figures/claims/claims.csv: *kept, notebooks/executed/10_claims.ipynb: *kept]
    metrics: [figures/claims/headlines.json: *kept]
    deps: [
      notebooks/10_claims.ipynb, notebooks/study/__init__.py, notebooks/study/claims.py,
      data/shooter, tests/data/final_returns.csv, figures/tour, figures/game, figures/shooter,
      figures/ablations, figures/catch, figures/stock_worlds, figures/bounds, figures/efficiency,
      figures/rooms, figures/autonomy,
      figures/continuous, figures/rewards,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py]

  index:
    desc: The index of the figures
    cmd: python -m rewardlab.pipeline call study.gallery
    outs: [figures/README.md: *kept]
    meta: {unchecked_deps: [figures]}  # a new experiment's figures change notebooks/executed too
    deps: [
      notebooks/study/__init__.py, notebooks/study/gallery.py, notebooks/executed, CITATION.cff,
      figures/tour, figures/game, figures/shooter, figures/ablations, figures/catch,
      figures/stock_worlds, figures/bounds, figures/efficiency, figures/rooms, figures/autonomy,
      figures/continuous, figures/rewards,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py]

  quickstart:
    desc: Trains on each new clone, and compares with the frozen runs. Git ignores its output
    cmd: python -m rewardlab.pipeline run notebooks/run/quickstart.ipynb section=quickstart
    params: [shooter, quickstart]
    outs: [quickstart: *kept]
    deps: [
      notebooks/run/quickstart.ipynb, notebooks/study/__init__.py, notebooks/study/shooter.py,
      data/shooter, data/tuning/step_sizes.csv,
      constraints/numerical.txt, constraints/plotting.txt,
      src/rewardlab/__init__.py, src/rewardlab/files.py, src/rewardlab/pipeline,
      src/rewardlab/report, src/rewardlab/settings.py,
      src/rewardlab/mbrl/__init__.py, src/rewardlab/mbrl/algorithm.py,
      src/rewardlab/mbrl/collectors.py, src/rewardlab/mbrl/config.py,
      src/rewardlab/mbrl/diagnostics.py, src/rewardlab/mbrl/factories.py,
      src/rewardlab/mbrl/interrupts.py, src/rewardlab/mbrl/jit.py, src/rewardlab/mbrl/policies.py,
      src/rewardlab/mbrl/presets.py, src/rewardlab/mbrl/protocols.py,
      src/rewardlab/mbrl/replay_buffer.py, src/rewardlab/mbrl/rng.py,
      src/rewardlab/mbrl/reward_examples.py,
      src/rewardlab/mbrl/rollouts.py, src/rewardlab/mbrl/run.py, src/rewardlab/mbrl/validation.py,
      src/rewardlab/mbrl/world_model.py, src/rewardlab/mbrl/adapters/__init__.py,
      src/rewardlab/mbrl/adapters/components.py, src/rewardlab/mbrl/adapters/env.py,
      src/rewardlab/mbrl/envs/__init__.py, src/rewardlab/mbrl/envs/catch.py,
      src/rewardlab/mbrl/envs/gymnasium_env.py, src/rewardlab/mbrl/envs/shooter.py,
      src/rewardlab/mbrl/envs/shooter_rules.py, src/rewardlab/mbrl/envs/spaces.py,
      src/rewardlab/mbrl/models/__init__.py, src/rewardlab/mbrl/models/base.py,
      src/rewardlab/mbrl/models/decision_tree.py, src/rewardlab/mbrl/models/fourier.py,
      src/rewardlab/mbrl/models/residuals.py,
      src/rewardlab/mbrl/models/pair_reward.py, src/rewardlab/mbrl/models/pair_reward_kernels.py,
      src/rewardlab/mbrl/models/pixel, src/rewardlab/mbrl/models/pixel_trees.py,
      src/rewardlab/mbrl/models/pixel_trees_kernels.py, src/rewardlab/mbrl/models/wrappers.py,
      src/rewardlab/mbrl/planners/__init__.py, src/rewardlab/mbrl/planners/one_ply.py,
      src/rewardlab/mbrl/planners/shooting.py, src/rewardlab/mbrl/planners/optimism.py,
      src/rewardlab/mbrl/planners/value_features.py, src/rewardlab/mbrl/planners/value_function.py,
      src/rewardlab/mbrl/agent_presets.py, src/rewardlab/mbrl/models/noise.py,
      src/rewardlab/mbrl/models/successor_table.py, src/rewardlab/mbrl/planners/approximators.py]
