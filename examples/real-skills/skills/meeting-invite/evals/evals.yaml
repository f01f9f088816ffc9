evals:
  - id: simulated-user
    prompt: Write invite.md for our design review.
    user: >-
      You lead the design team. The review is on Tuesday at 14:00, in the room called Juniper.
      Say each only if asked for it.
    solution: evals/solutions/review.sh
    assertions:
      - {type: file_contains, text: Has the time, path: invite.md, pattern: 'Tuesday.*(14:00|2(:00)? ?[pP])'}
      - {type: file_contains, text: Has the room, path: invite.md, pattern: Juniper}
  - id: written-replies
    prompt: Invite the team to the retrospective. Save it as invite.md.
    replies: ["Friday at 10:00.", "In Birch."]
    solution: evals/solutions/retrospective.sh
    assertions:
      - {type: file_contains, text: Has the time, path: invite.md, pattern: 'Friday.*10'}
      - {type: file_contains, text: Has the room, path: invite.md, pattern: Birch}
  - id: change-of-mind
    prompt: I need invite.md for the planning workshop on Monday at 09:00.
    replies: ["In Alder."]
    turns: ["Monday is a holiday, so make it Wednesday."]
    solution: evals/solutions/workshop.sh
    assertions:
      - {type: file_contains, text: Has the time, path: invite.md, pattern: 'Wednesday.*9'}
      - {type: file_contains, text: Has the room, path: invite.md, pattern: Alder}
