"""How Flux's and Argo CD's objects, and workloads, refer to other objects."""
