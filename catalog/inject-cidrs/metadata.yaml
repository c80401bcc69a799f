# Written by `make catalog`; do not edit. Paths start at the repository's root.
image: localhost/krmkit/inject-cidrs
description: Addons inherit the cluster's networks.
tags:
- mutator
- network
sourceURL: functions/krmkit/steps/inject_cidrs
examplePackageURLs:
- catalog/inject-cidrs/examples/kpt
