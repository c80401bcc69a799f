# Written by `make catalog`; do not edit. Paths start at the repository's root.
image: localhost/krmkit/plan-addons
description: Addons follow the cluster's lifecycle, through your addon manager.
tags:
- mutator
- generator
- addons
sourceURL: functions/krmkit/steps/plan_addons
examplePackageURLs:
- catalog/plan-addons/examples/kpt
