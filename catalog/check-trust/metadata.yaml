# Written by `make catalog`; do not edit. Paths start at the repository's root.
image: localhost/krmkit/check-trust
description: Proves that the pods' CA bundle authenticates no client.
tags:
- validator
- pki
sourceURL: functions/krmkit/steps/check_trust
examplePackageURLs:
- catalog/check-trust/examples/kpt
