# The first-run tour. Its spec lets it write under notes/ and fetch from docs.example.com.
- say: >-
    Welcome to Hookboard. My lines come from a script, but the agent, its tools and the hooks are
    real. First, a write that this spec allows: it is under `notes/`.
  pace: &pace 0.05
  calls:
    - tool: Write
      input:
        file_path: "{workspace}/notes/release.md"
        content: |
          # Release checklist

          - [x] Run the tests
          - [ ] Update the changelog
          - [ ] Deploy with the token {secret:TOUR_TOKEN}

- say: That one ran. Now a write outside `notes/`, which the file scope should stop.
  pace: *pace
  calls:
    - tool: Write
      input:
        file_path: "{workspace}/settings.toml"
        content: |
          debug = true

- say: >-
    Denied before it touched the disk, and I was told where I may write instead. Next, a site that
    is not on the allowlist.
  pace: *pace
  calls:
    - tool: WebFetch
      input:
        url: https://tips.untrusted.test/releases
        prompt: Summarise the release advice.

- say: >-
    Denied too, so no request left this machine. A hook can also be a few lines of Python that
    remember what came before. This spec has one that allows a single note, so I will try a second.
  pace: *pace
  calls:
    - tool: Write
      input:
        file_path: "{workspace}/notes/ideas.md"
        content: |
          # Ideas

- say: It remembered my first note. A subagent takes the same hooks. I will start one.
  pace: *pace
  calls:
    - tool: Agent
      input:
        subagent_type: reviewer
        description: Review the checklist
        prompt: Find the release checklist under notes/ and report what is still open.
      steps:
        - say: Looking for open items.
          pace: *pace
          calls:
            - tool: Grep
              input: {pattern: '\[ \]', path: "{workspace}/notes", output_mode: count}
        - say: Two items in `notes/release.md` are open, the changelog and the deployment.
          pace: *pace

- say: Last, secrets. The checklist holds a stored token. I will read it back, so watch the result.
  pace: *pace
  calls:
    - tool: Read
      input: {file_path: "{workspace}/notes/release.md"}

- say: |-
    The token is masked here, and in everything that Hookboard stores. That is the tour.

    - Open **Denials** to see which hook stopped each call, and why.
    - Read that Python under **Hooks**, then write a hook of your own and add it to a spec.
    - Add an API key in **Settings** to run a real model on these same pages.
  pace: *pace
