#!/bin/sh
# Fuzzes one of Pinion's parsers with libFuzzer, on the stable toolchain. It needs a C++ compiler.
# Usage: fuzz/run.sh shell|patch|stream|mask [SECONDS] [LIBFUZZER FLAGS]
# An input that fails is saved in fuzz/findings. Give it to fuzz/target/debug/TARGET to see it again.
set -eu
cd "$(dirname "$0")"
target=${1:?Name a target: shell, patch, stream or mask.}
seconds=${2:-600}
shift $(($# < 2 ? $# : 2))

RUSTC_WRAPPER=$PWD/instrument.sh cargo build --target-dir target --bin "$target"
mkdir -p "corpus/$target" findings
exec "target/debug/$target" "corpus/$target" "seeds/$target" -dict="seeds/$target.dict" \
  -max_total_time="$seconds" -max_len=4096 -rss_limit_mb=512 -timeout=20 \
  -artifact_prefix="findings/$target-" -print_final_stats=1 "$@"
