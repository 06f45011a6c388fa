# Run it with: pytest --site=examples/check/site.yaml
description: A check of the site's own
scheduler: local
tests: [.]

stacks:
  system:
    python: python3
    packages: [sqlite3]
