name: Pinion review
description: Reviews a pull request's changes, and annotates the lines that have faults.

inputs:
  range:
    description: The git range to review. By default, the pull request's.
    default: ''
  format:
    description: github for annotations, or text, json or sarif.
    default: github
  output:
    description: A file to write the report to, in place of the log.
    default: ''
  fail-on:
    description: The least severity that fails the step (info, warning or error). By default no finding does.
    default: ''
  model:
    description: The model, as `pinion models` lists it.
    default: ''
  max-cost:
    description: The most that the review may cost, in US dollars.
    default: ''
  trust:
    description: Whether the config of the range's base may name providers.
    default: 'false'
  binary:
    description: A pinion binary to use. By default it is built from this action's source, and cached.
    default: ''

runs:
  using: composite
  steps:
    - id: source
      if: inputs.binary == ''
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(find Cargo.toml Cargo.lock editors protocol server -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      if: inputs.binary == ''
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/pinion
        key: pinion-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    # Built from the action's own folder, so that no Cargo config in the change under review has a say.
    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        rustup toolchain install 1.95.0 --profile minimal --no-self-update
        cargo +1.95.0 install --locked --force --path . --root "$RUNNER_TEMP/pinion"
    - shell: bash
      env:
        BINARY: ${{ inputs.binary || format('{0}/pinion/bin/pinion', runner.temp) }}
        RANGE: ${{ inputs.range }}
        BASE: ${{ github.event.pull_request.base.sha }}
        HEAD: ${{ github.event.pull_request.head.sha }}
        FORMAT: ${{ inputs.format }}
        OUTPUT: ${{ inputs.output }}
        FAIL_ON: ${{ inputs.fail-on }}
        MODEL: ${{ inputs.model }}
        MAX_COST: ${{ inputs.max-cost }}
        TRUST: ${{ inputs.trust }}
      run: |
        if [ -z "$RANGE$BASE" ]; then
          echo "::error::This run is not for a pull request. Give the action a range."
          exit 2
        fi
        flags=("--diff=${RANGE:-$BASE...$HEAD}" "--format=$FORMAT")
        if [ -n "$FAIL_ON" ]; then flags+=("--fail-on=$FAIL_ON"); fi
        if [ -n "$MODEL" ]; then flags+=("--model=$MODEL"); fi
        if [ -n "$MAX_COST" ]; then flags+=("--max-cost=$MAX_COST"); fi
        if [ "$TRUST" = true ]; then flags+=(--trust); fi
        if [ -n "$OUTPUT" ]; then
          exec > "$OUTPUT"
        elif [ "$FORMAT" != github ]; then
          # The model's words must not be read as workflow commands.
          token="pinion-$RANDOM$RANDOM$RANDOM$RANDOM"
          echo "::stop-commands::$token"
          trap 'echo "::$token::"' EXIT
        fi
        "$BINARY" review "${flags[@]}"
