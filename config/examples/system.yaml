# Nodes reached over SSH: benchtui --system system.yaml
# The addresses are reserved for examples. Whatever is left out comes from your ~/.ssh/config.
system:
  user: bench
  sshkey: ~/.ssh/id_ed25519
  nodes:
    - name: head
      ip: 192.0.2.10
      main: true                  # comes first, and holds rank 0
    - name: gpu[1-2]              # a host list is several nodes
      ip: 192.0.2.[11-12]
    - name: annex
      ip: 198.51.100.7
      sshport: 2222
      python: ~/envs/torch/bin/python
