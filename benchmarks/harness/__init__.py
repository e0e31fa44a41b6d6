"""What the workloads share. `entry.start` is the way in, and `loop.Loop` the trainers' loop."""
