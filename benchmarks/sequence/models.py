"""The two models. Each gives a row of logits for every position of the padded batch."""

from __future__ import annotations

import torch
from torch import nn

from sequence.tasks import BLANK

HEAD_WIDTH = 64


class StackedLstm(nn.Module):
    def __init__(self, vocabulary: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, hidden)
        self.lstm = nn.LSTM(hidden, hidden, layers, batch_first=True)
        self.output = nn.Linear(hidden, vocabulary)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        # Padding comes last, so it cannot reach the state of a position that counts.
        states, _ = self.lstm(self.embedding(tokens))
        logits: torch.Tensor = self.output(states.flatten(0, 1))
        return logits


class Translator(nn.Module):
    """A Transformer encoder and decoder, with `layers` layers each."""

    def __init__(self, vocabulary: int, hidden: int, layers: int, max_length: int) -> None:
        super().__init__()
        self.source_embedding = nn.Embedding(vocabulary, hidden)
        self.target_embedding = nn.Embedding(vocabulary, hidden)
        self.positions = nn.Parameter(torch.randn(max_length, hidden))
        shape = (hidden, max(1, hidden // HEAD_WIDTH), 4 * hidden, 0.0)
        self.encoder = nn.ModuleList(
            nn.TransformerEncoderLayer(*shape, batch_first=True, norm_first=True)
            for _ in range(layers)
        )
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(*shape, batch_first=True, norm_first=True)
            for _ in range(layers)
        )
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(hidden), nn.LayerNorm(hidden)
        self.output = nn.Linear(hidden, vocabulary)

    def forward(self, source: torch.Tensor, so_far: torch.Tensor) -> torch.Tensor:
        length = source.shape[1]
        padding = source == BLANK
        future = torch.ones(length, length, dtype=torch.bool, device=source.device).triu(1)
        memory = self.source_embedding(source) + self.positions[:length]
        for layer in self.encoder:
            memory = layer(memory, src_key_padding_mask=padding)
        memory = self.encoder_norm(memory)
        states = self.target_embedding(so_far) + self.positions[:length]
        for layer in self.decoder:
            states = layer(
                states, memory, tgt_mask=future, memory_key_padding_mask=padding, tgt_is_causal=True
            )
        logits: torch.Tensor = self.output(self.decoder_norm(states).flatten(0, 1))
        return logits
