# Written by `make catalog`; do not edit. Paths start at the repository's root.
image: localhost/krmkit/check-wiring
description: Finds references to nothing, and objects that the API server would refuse.
tags:
- validator
sourceURL: functions/krmkit/steps/check_wiring
examplePackageURLs:
- catalog/check-wiring/examples/kpt
