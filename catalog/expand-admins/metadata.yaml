# Written by `make catalog`; do not edit. Paths start at the repository's root.
image: localhost/krmkit/expand-admins
description: Administrator lists become bindings.
tags:
- generator
- rbac
sourceURL: functions/krmkit/steps/expand_admins
examplePackageURLs:
- catalog/expand-admins/examples/kpt
