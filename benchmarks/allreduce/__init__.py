"""The bandwidth of an all-reduce between the ranks."""
