# A site with environment modules, and one node that runs benchmarks in a container.
system:
  setup:
    - module load PyTorch
  nodes:
    - gpu[01-04].example.org
    - name: dgx.example.org
      wrap: [apptainer, exec, --nv, /opt/images/torch.sif]
      python: python3
