name: caveat
description: >-
  Says what a change to a Python repository can reach, which tests can see it, and what could not
  be seen. It never fails the job.

inputs:
  paths:
    description: The changed paths, one a line, from the repository's root. By default the event's.
    default: ""
  base:
    description: The revision before the change. By default the event's.
    default: ""
  record:
    description: The path of a file from `caveat record`, to select tests by. It need not exist.
    default: ""
  verify:
    description: Whether to run the selected tests too. This runs the change's code.
    default: "false"
  comment:
    description: >-
      Whether to keep a comment on the pull request: true, false, or when-needed, which starts one
      only if there is something to act on.
    default: "true"
  comment-author:
    description: The login that the token writes as, if it is a GitHub App's.
    default: github-actions[bot]
  token:
    description: The token for the comment, with write access to pull requests.
    default: ${{ github.token }}
  artifact:
    description: The name to upload the packet under. Empty for no upload.
    default: caveat-packet
  post:
    description: The path of a packet from another run, to comment with. Nothing is analysed.
    default: ""
  working-directory:
    description: Where the repository is checked out.
    default: .

outputs:
  packet:
    description: The path of the packet, as JSON. Empty if there is no report.
    value: ${{ steps.report.outputs.packet }}
  tier:
    description: The suggested tier, from 0 to 3. Empty if there is no report.
    value: ${{ steps.report.outputs.tier }}
  tests:
    description: >-
      The tests that can see the change, one pytest argument a line. If there is no report it is
      `.`, which runs them all.
    value: ${{ steps.report.outputs.tests }}
  binary:
    description: The path of the caveat that was used, for later steps.
    value: ${{ steps.report.outputs.binary }}

# Nested actions are named by commit, as an organisation that requires it fails the job at set-up.
runs:
  using: composite
  steps:
    - name: Name this version of caveat
      id: version
      continue-on-error: true
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh" version

    - name: Find or download caveat
      id: obtain
      continue-on-error: true
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh" obtain
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}

    - name: Restore caveat
      id: binary
      if: steps.obtain.outputs.found != 'true'
      continue-on-error: true
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/caveat/bin
        key: caveat-binary-${{ steps.version.outputs.id }}

    - name: Build caveat
      id: build
      if: steps.obtain.outputs.found != 'true' && steps.binary.outputs.cache-hit != 'true'
      continue-on-error: true
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh" build

    # Saved at once, before any of the project's code has run. A workflow_run job may not save.
    - name: Save caveat
      if: steps.build.outcome == 'success' && github.event_name != 'workflow_run'
      continue-on-error: true
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/caveat/bin
        key: caveat-binary-${{ steps.version.outputs.id }}

    - name: Cache the facts
      if: inputs.post == ''
      continue-on-error: true
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/caveat/facts
        key: caveat-facts-${{ steps.version.outputs.id }}-${{ github.sha }}
        restore-keys: caveat-facts-${{ steps.version.outputs.id }}-

    - name: Report
      id: report
      continue-on-error: true
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action.sh" report
      env:
        GITHUB_TOKEN: ${{ inputs.comment != 'false' && inputs.token || '' }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_RECORD: ${{ inputs.record }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT_AUTHOR: ${{ inputs.comment-author }}
        INPUT_POST: ${{ inputs.post }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}

    # Enterprise Server does not support this version.
    - name: Upload the packet
      if: >-
        inputs.artifact != '' && steps.report.outputs.packet != '' &&
        (github.server_url == 'https://github.com' || endsWith(github.server_url, '.ghe.com'))
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.report.outputs.packet }}
        overwrite: true
