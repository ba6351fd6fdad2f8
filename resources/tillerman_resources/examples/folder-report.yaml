# Choose a folder for the chat first. These agents only read it.
agents:
  - id: reader
    system_prompt: You study the files in a workspace. Report only what you have read, with file names.
    tools: [list_files, read_file, search_files]
    max_iterations: 20
  - id: reporter
    system_prompt: You write short reports in Markdown from the findings that you are given.

workflows:
  - id: folder-report
    description: Surveys the chat's folder, finds its open ends, and answers your question about it.
    type: dag
    tasks:
      - id: survey
        agent: reader
        prompt: List the workspace, and say in a few lines what it holds and which files matter most.
      - id: answer
        agent: reader
        dependencies: [survey]
        prompt: "Read the files that bear on this, and answer it: ${input}"
      - id: open-ends
        agent: reader
        dependencies: [survey]
        prompt: Search for unfinished work, such as TODO notes, drafts and unanswered questions.
      - id: report
        agent: reporter
        dependencies: [survey, answer, open-ends]
        prompt: "Write a report that opens with the answer to this: ${input}"
