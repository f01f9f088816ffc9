# Evaluates this repository's skills, and fails a pull request that makes one worse.
# Add a secret for each key that evals/models.json needs, and list it under "Build and gate".
name: skilleval

env:
  # Where pip finds skilleval, such as git+https://HOST/OWNER/skilleval@TAG. The package of that name
  # on PyPI is another project. It stands here because a fork's pull request gets no repository variable.
  SKILLEVAL_SOURCE: ""

on:
  pull_request:
  push:
    branches: [main]
  # GitHub drops a cache that goes unused for a week. This keeps main's, at no cost if nothing changed.
  schedule:
    - cron: "17 4 * * 1,4"
  workflow_dispatch:

permissions:
  contents: read

# One at a time for each branch, so that a build starts from all that the last one paid for.
concurrency:
  group: skilleval-${{ github.ref }}

jobs:
  evaluate:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    defaults:
      run:
        working-directory: "PROJECT_FOLDER"
    env:
      # These pull requests get no secrets.
      KEYLESS: ${{ github.event_name == 'pull_request' && (github.event.pull_request.head.repo.full_name != github.repository || github.actor == 'dependabot[bot]') }}
    steps:
      - uses: actions/checkout@v5
        with:
          # Fetches the base branch too, for against=.
          fetch-depth: 0
          persist-credentials: false

      - name: Find the commit that this pull request starts from
        if: github.base_ref != ''
        # The base branch may have moved on, before a re-run above all, and its changes are not this one's.
        run: |
          base=$(git merge-base "origin/$GITHUB_BASE_REF" HEAD)
          echo "AGAINST=against=$base" >> "$GITHUB_ENV"

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install skilleval
        run: pip install "${SKILLEVAL_SOURCE:?set it at the top of this workflow}"

      - name: Make sure that the sandbox works
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          # Ubuntu 24.04 forbids the user namespaces that bubblewrap needs.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true

      - name: Restore paid results
        id: store
        uses: actions/cache/restore@v4
        with:
          path: PROJECT_FOLDER/workspaces/.store
          key: skilleval-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: skilleval-store-

      - name: Build and gate
        # Shorter than the job's, so that there is time to save what was paid for.
        timeout-minutes: 110
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        run: |
          if [ "$KEYLESS" != true ]; then exec doit gate ${AGAINST:+"$AGAINST"}; fi
          # With no key, lint, rule cases, stored results and a local model still decide.
          doit gate ${AGAINST:+"$AGAINST"} || true
          case "$(jq -r .outcome workspaces/gate.json)" in
            passed) ;;
            incomplete) echo "::warning::Some changed skills were linted but not measured: this run has no model key. See the summary." ;;
            *) exit 1 ;;
          esac

      - name: Save paid results
        if: always() && steps.store.outcome == 'success'
        uses: actions/cache/save@v4
        with:
          path: PROJECT_FOLDER/workspaces/.store
          key: ${{ steps.store.outputs.cache-primary-key }}

      - name: Show the gate's summary
        if: always() && hashFiles('PROJECT_FOLDER/workspaces/gate.md') != ''
        run: cat workspaces/gate.md >> "$GITHUB_STEP_SUMMARY"

      - name: Make the leaderboard from stored results
        if: ${{ !cancelled() && steps.store.outcome == 'success' }}
        # A skill with no stored results is listed as incomplete, which is not this change's fault.
        run: doit leaderboard ${AGAINST:+"$AGAINST"} offline=1 || true

      - name: Upload the leaderboard, cards and gate results
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: skilleval
          path: |
            PROJECT_FOLDER/leaderboard/
            PROJECT_FOLDER/skill-cards/
            PROJECT_FOLDER/workspaces/gate.*
          if-no-files-found: ignore
