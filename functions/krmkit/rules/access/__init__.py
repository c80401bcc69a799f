"""Who can log in to a cluster: its certificates, their signers, and the flags that name them."""
