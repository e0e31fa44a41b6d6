# The suite in the pictures of simulated GPUs. Its program only sleeps.
_simulated:
  command: [python, simulated.py]
  weight: 1

sim-small: {inherits: _simulated, argv: [2400, 10], env: {SLOW_GPU: none}}
sim-train: {inherits: _simulated, argv: [720, 30]}
sim-infer: {inherits: _simulated, argv: [3100, 12]}
