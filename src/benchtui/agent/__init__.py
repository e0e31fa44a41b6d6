"""The program on each node. It imports nothing else of benchtui and runs on Python 3.9."""
