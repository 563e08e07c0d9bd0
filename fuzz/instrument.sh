#!/bin/sh
# A wrapper for rustc. It adds libFuzzer's coverage counters to Pinion's own crates and to no others,
# so that the search is steered by our branches, and the coverage that it reports is ours.
case "$CARGO_PKG_NAME" in
pinion-*)
  exec "$@" -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares
  ;;
*) exec "$@" ;;
esac
