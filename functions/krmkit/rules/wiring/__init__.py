"""How Flux's and Argo CD's objects refer to each other."""
