// A PreToolUse hook that keeps the agent from force-pushing. In the config:
//   "hooks": { "PreToolUse": [{ "matcher": "run_command", "command": "node hooks/no-force-push.mjs" }] }
import { json } from 'node:stream/consumers';

const { tool_input: input } = await json(process.stdin);

if (/\bgit\b.*\bpush\b.*\s(--force(?!-with-lease)|-f\b|\+\S)/.test(input.command)) {
  console.error('Force-pushing is not allowed here. Use --force-with-lease, or ask the user.');
  process.exit(2);
}
