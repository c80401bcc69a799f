# Written by `make catalog`; do not edit. Paths start at the repository's root.
image: localhost/krmkit/decrypt-sops
description: SOPS data is decrypted and verified.
tags:
- mutator
- generator
- secrets
sourceURL: functions/krmkit/steps/decrypt_sops
examplePackageURLs:
- catalog/decrypt-sops/examples/kpt
