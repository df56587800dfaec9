# The smallest real comparison: one evolver with and without the starter bank, on 100 BFCL-v4 tasks.
# The agent and the optimiser come from the command line. benchmarks/closed_loop.py runs it.
benchmarks:
  BFCL:
    skill: function-calling
    suite: bfcl-v4
baselines: [no-skill, starting-skill]
evolvers: [skillopt]
iterations: 1
batch-size: 8
split: [40, 20, 40]
seeds: [0]
