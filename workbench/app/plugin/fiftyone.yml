name: "@wastebench/review"
type: plugin
version: 1.0.0
description: Keep, set aside and relabel the items of a wastebench dataset
license: Apache-2.0
fiftyone:
  version: "*"
panels:
  - wastebench_review
