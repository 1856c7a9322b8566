# Copy this to .github/workflows/claims.yml in the repository of your paper.
name: claims

on: [push, pull_request]

permissions:
  contents: read

env:
  # Replace this with the git URL of margin-verify and a commit, or with a path such as ./margin-verify.
  MARGIN_VERIFY: git+https://example.org/OWNER/margin-verify.git@COMMIT

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install "$MARGIN_VERIFY"
      # Once you have committed a report.json, add: --baseline baseline/report.json
      - run: margin-verify check claims.toml --out report --junit report/junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: claims-report
          path: report
