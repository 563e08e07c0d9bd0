// Rewrites every generated file: each has a Rust test named `generated_…`, which writes it under PINION_GENERATE.
import { spawnSync } from 'node:child_process';

const { status, error } = spawnSync('cargo', ['test', '--workspace', 'generated'], {
  stdio: 'inherit',
  env: { ...process.env, PINION_GENERATE: '1' },
});
if (error) console.error(`cargo did not start (${error.message}). Install Rust from https://rustup.rs.`);
process.exit(status ?? 1);
