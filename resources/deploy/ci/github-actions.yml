# Save this as .github/workflows/isoprobe.yml. Commit isoprobe.yml and its baseline file.
# Set the repository variable ISOPROBE_WHEEL to the wheel's URL, or to its path in the repository.
name: isoprobe
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Install isoprobe
        env:
          ISOPROBE_WHEEL: ${{ vars.ISOPROBE_WHEEL }}
        run: |
          rm -f run.isoprobe # or an older run could be shown as this one
          python3 -m venv "$RUNNER_TEMP/isoprobe"
          "$RUNNER_TEMP/isoprobe/bin/pip" install "$ISOPROBE_WHEEL"
          echo "$RUNNER_TEMP/isoprobe/bin" >> "$GITHUB_PATH"
      - name: Gate against the baseline
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: isoprobe eval --sequential --out run.isoprobe
      - name: Show the summary
        if: ${{ !cancelled() }}
        # `report` repeats the gate's exit code, which has already decided the job.
        run: |
          if [ -f run.isoprobe ]; then
            isoprobe report run.isoprobe --format markdown || true
          else
            echo "## isoprobe did not run. The job's log says why."
          fi >> "$GITHUB_STEP_SUMMARY"
      # The run file holds prompts and replies.
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: isoprobe-run
          path: run.isoprobe
