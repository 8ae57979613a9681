name: failfirst
description: Run a test command with the likeliest failures first, and keep its history between runs
branding: { icon: zap, color: red }

inputs:
  run:
    description: The test command, such as `pytest -q`. Without it, failfirst is only installed.
    default: ""
  flags:
    description: Flags of `failfirst run`, such as `--affected`
    default: ""
  shard:
    description: This job's part of the suite, such as `2/4`
    default: ""
  suite:
    description: A name for each suite and each configuration of a matrix
    default: ""
  store:
    description: A `postgres://` URL, from a secret. Without it, the history is kept in the cache.
    default: ""
  working-directory:
    description: Where the command runs
    default: .

runs:
  using: composite
  steps:
    - id: version
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/fingerprint"
    - id: binary
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/failfirst/bin
        key: failfirst-binary-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.sources }}
    - shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        REPOSITORY: ${{ github.action_repository }}
        RELEASE: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/action/install"
    - if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/failfirst/bin
        key: ${{ steps.binary.outputs.cache-primary-key }}

    # An entry of the cache cannot be overwritten, so each run saves its own and restores the newest.
    - id: history
      if: inputs.run != '' && inputs.store == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/failfirst/store
        key: failfirst-${{ runner.os }}-${{ github.job }}-(${{ inputs.suite }})-(${{ inputs.shard }})-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: failfirst-${{ runner.os }}-${{ github.job }}-(${{ inputs.suite }})-(${{ inputs.shard }})-
    - if: inputs.run != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_STORE: ${{ inputs.store }}
      run: bash "$GITHUB_ACTION_PATH/action/run"
    - if: always() && steps.history.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/failfirst/store
        key: ${{ steps.history.outputs.cache-primary-key }}
