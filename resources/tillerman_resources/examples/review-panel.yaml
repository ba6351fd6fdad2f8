# Three reviewers read the same text at once. A fourth agent merges what they found.
workflows:
  - id: review-panel
    description: Reviews a text or some code for errors, clarity and risks, in one list.
    type: sequential
    pass_output: true
    steps:
      - ref: reviewers
      - id: merger
        system_prompt: |
          You are given a JSON array of reviews. Merge them into one numbered list, the most
          serious finding first, with no finding twice. Keep each quotation and its fix.

  - id: reviewers
    type: parallel
    steps:
      - id: correctness
        system_prompt: Find what is false or broken in the user's text. Quote each place and give a fix.
      - id: clarity
        system_prompt: Find what a newcomer would misread in the user's text. Quote each place and give a fix.
      - id: risks
        system_prompt: Find what the user's text leaves out that could do harm. Say how to cover each.
