# Written by `make catalog`; do not edit. Paths start at the repository's root.
image: localhost/krmkit/split-trust
description: Moves client certificates to signers of their own.
tags:
- mutator
- generator
- pki
sourceURL: functions/krmkit/steps/split_trust
examplePackageURLs:
- catalog/split-trust/examples/kpt
