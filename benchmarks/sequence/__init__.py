"""Recurrent and encoder-decoder models on generated token sequences."""
