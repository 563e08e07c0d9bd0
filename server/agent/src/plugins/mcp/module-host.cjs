// Serves one custom tool's module to Pinion, as an MCP server on stdio.
(async () => {
  const { createInterface } = require('node:readline');
  const { pathToFileURL } = require('node:url');
  const { inspect } = require('node:util');

  // Stdout carries the protocol, so whatever the tool prints goes to stderr.
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  // The first line end closes anything that a child of the tool left unfinished.
  const send = (message) => write(`\n${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const describe = (error) => (error instanceof Error ? `${error.name}: ${error.message}` : inspect(error));
  const text = (value) => [{ type: 'text', text: value.toWellFormed?.() ?? value }];

  async function load(path) {
    const loaded = await import(pathToFileURL(path).href);
    const tool = [loaded.default, loaded.default?.default, loaded].find((it) => typeof it?.execute === 'function');
    if (!tool) throw new Error('it must export a function `execute`');
    if (typeof tool.name !== 'string' || !tool.name) throw new Error('it must export a `name`');
    if (tool.input !== undefined && (typeof tool.input !== 'object' || !tool.input || Array.isArray(tool.input))) {
      throw new Error('its `input` must be a JSON Schema object');
    }
    if (![undefined, 'read', 'write', 'execute', 'network'].includes(tool.permission)) {
      throw new Error('its `permission` must be "read", "write", "execute" or "network"');
    }
    return tool;
  }

  let tool;
  try {
    tool = await load(process.argv[2]);
  } catch (error) {
    const hint = error?.code === 'ERR_UNKNOWN_FILE_EXTENSION' ? '. TypeScript needs Node 22.18 or later' : '';
    process.stderr.write(describe(error) + hint, () => process.exit(1));
    return;
  }

  const methods = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: tool.name, version: '1' },
    }),
    'tools/list': () => ({
      tools: [
        {
          name: tool.name,
          description: String(tool.description ?? ''),
          inputSchema: { type: 'object', ...tool.input },
          _meta: { permission: tool.permission },
        },
      ],
    }),
    'tools/call': async (params) => {
      try {
        const result = await tool.execute(params.arguments ?? {});
        if (typeof result === 'string' || result === undefined) return { content: text(result ?? '') };
        try {
          return { content: text(JSON.stringify(result)) };
        } catch {
          return { content: text(inspect(result)) };
        }
      } catch (error) {
        return { content: text(describe(error)), isError: true };
      }
    },
  };

  createInterface({ input: process.stdin })
    .on('line', async (line) => {
      const { id, method, params } = JSON.parse(line);
      if (id !== undefined && methods[method]) send({ id, result: await methods[method](params) });
    })
    .on('close', () => process.exit(0));
})();
