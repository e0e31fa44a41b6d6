# Weak scaling: each device keeps its batch as the job grows. The two models are far apart in how
# much they send for each image. Cases that the nodes cannot hold, or that make no sense (`none` on
# several devices, `ddp` on one), are skipped with the reason. Narrow it with a glob:
#
#   benchtui run -c scaling --select 'scaling-resnet50-*-bf16'

scaling:
  definition: vision
  description: Training as one job at this scale
  group: scaling
  tags: [vision, distributed]
  max_duration: 10m
  matrix:
    model: [resnet50, vit_b_32]
    scale: [1_gpu, 1_2_node, 1_node, 2_nodes, 4_nodes]
    strategy: [none, ddp, fsdp, pserver]
    precision: [fp32, bf16]
  plan: {method: distributed, scale: "{scale}", strategy: "{strategy}"}
  argv:
    --model: "{model}"
    --precision: "{precision}"
    --momentum: 0.9
    --epochs: 5
    --seconds: 3
  validation:
    gpu_mem: false
    gpu_load: false                 # a parameter server's GPU mostly waits
