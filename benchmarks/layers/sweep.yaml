# A list under `args` is an axis. Shapes leave out the batch, which comes first.
repeat: 5

cases:
  - layer: Conv2d
    args: {in_channels: 64, out_channels: 64, kernel_size: [1, 3], padding: same}
    batch_sizes: [8, 64]
    input_shapes: [[64, 56, 56]]

  - layer: Linear
    args: {in_features: 1024, out_features: [1024, 4096]}
    batch_sizes: [64, 2048]
    input_shapes: [[1024]]

  - layer: LSTM
    args: {input_size: 256, hidden_size: 256, num_layers: [1, 2]}
    batch_sizes: [64]
    input_shapes: [[64, 256]]

  - layer: MultiheadAttention
    args: {embed_dim: 512, num_heads: 8}
    call: {need_weights: false}
    batch_sizes: [16]
    input_shapes:                   # query, key and value
      - [[128, 512], [128, 512], [128, 512]]
      - [[128, 512], [512, 512], [512, 512]]

  - layer: BatchNorm2d
    args: {num_features: 64}
    batch_sizes: [64]
    input_shapes: [[64, 56, 56]]

  - layer: LayerNorm
    args: {normalized_shape: 1024}
    batch_sizes: [64]
    input_shapes: [[128, 1024]]
