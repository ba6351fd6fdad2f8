# No agent here names a provider or a model, so each runs on the one chosen for the chat.
agents:
  - id: writer
    system_prompt: You write clear, concrete prose, and reply with the text alone.
  - id: critic
    system_prompt: You are a demanding editor. You name faults precisely, and never rewrite.

workflows:
  - id: draft-and-critique
    description: Writes a draft, has it criticised, and revises it.
    type: dag
    tasks:
      - id: draft
        agent: writer
        prompt: ${input}
      - id: critique
        agent: critic
        dependencies: [draft]
        prompt: |
          The brief: ${input}

          The draft: ${draft}

          List up to five faults, the worst first.
      - id: revision
        agent: writer
        dependencies: [draft, critique]
        prompt: |
          The brief: ${input}

          Rewrite the draft so that the critique no longer applies.
