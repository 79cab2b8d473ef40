name: "@wastebench/review"
type: plugin
version: 2.0.0
description: Review the findings and the mistakes of a wastebench dataset
license: Apache-2.0
fiftyone:
  version: "*"
js_bundle: bundle.js
operators:
  - request
