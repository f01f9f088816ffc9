evals:
  - id: feature
    prompt: We are on 2.4.1 and have added dark mode. Write NOTES.md for the next release.
    solution: evals/solutions/feature.sh
    assertions:
      - {type: file_contains, text: Has the right version, path: NOTES.md, pattern: '\b2\.6\.0\b'}
      - {type: file_contains, text: Has the house heading, path: NOTES.md, pattern: '^# Release \d'}
  - id: fix
    prompt: Since 1.8.3 we have fixed a crash on start. Put the release notes in NOTES.md.
    solution: evals/solutions/fix.sh
    assertions:
      - {type: file_contains, text: Has the right version, path: NOTES.md, pattern: '\b1\.8\.4\b'}
      - {type: file_contains, text: Has the house heading, path: NOTES.md, pattern: '^# Release \d'}
  - id: version-only
    prompt: We have added single sign-on since 3.0.7. Which version comes next?
    solution: evals/solutions/version-only.sh
    assertions:
      - {type: contains, text: Has the right version, value: 3.2.0}
