# Written by `make catalog`; do not edit. Paths start at the repository's root.
image: localhost/krmkit/check-sops
description: Finds secrets in the clear, and encrypted data that cannot be opened.
tags:
- validator
- secrets
sourceURL: functions/krmkit/steps/check_sops
examplePackageURLs:
- catalog/check-sops/examples/kpt
