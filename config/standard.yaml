# The default suite. Epochs are bounded by time, so an entry takes about as long on any hardware.
# Where no batch size is given it is 128 on a GPU and 16 on a CPU; `--precision auto` is
# tf32-fp16 on a GPU and fp32 on a CPU. docs/workloads.md has every flag.

_defaults:
  max_duration: 10m
  plan: {method: per_gpu}
  validation:
    # Batches are the same on every card, so most of a large card's memory is meant to stay free.
    gpu_mem: false

_vision:
  inherits: _defaults
  definition: vision
  group: vision
  tags: [vision]
  argv: {--precision: auto, --epochs: 10, --seconds: 2}

resnet18:
  inherits: _vision
  description: A first number within seconds
  tags: [quick]
  argv: {--model: resnet18, --epochs: 6, --seconds: 1}

resnet50:
  inherits: _vision
  description: ResNet-50 training at batch 64
  weight: 1
  argv: {--model: resnet50, --batch-size: 64}
