// A scripted model that speaks the openai-chat format on loopback.
import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';

export const KEY = 'made-up-key';

export const say = (text) => (send) => send({ content: text });

export const call = (name, args) => calls([name, args]);

export const calls =
  (...list) =>
  (send) =>
    send({
      tool_calls: list.map(([name, args], index) => ({
        index,
        id: `call-${crypto.randomUUID()}`,
        type: 'function',
        function: { name, arguments: JSON.stringify(args) },
      })),
    });

export const edit = (path, old_text, new_text) => ['edit_file', { path, old_text, new_text }];

export const refuse = (status, message) => ({ status, message });

/** Holds a reply back until the test opens it. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened, before: (reply) => (send) => opened.then(() => reply(send)) };
}

export class ScriptedModel {
  /** Each is a function that streams deltas through its argument, or a refusal. */
  replies = [];
  requests = [];
  /** The paths of all other requests. */
  strays = [];

  static async start() {
    const model = new ScriptedModel();
    model.server = http.createServer((request, response) =>
      model.answer(request, response).catch(() => response.destroy()),
    );
    await once(model.server.listen(0, '127.0.0.1'), 'listening');
    model.origin = `http://127.0.0.1:${model.server.address().port}`;
    return model;
  }

  script(...replies) {
    this.replies = replies;
    this.requests = [];
  }

  /** All the text of the last request. */
  get heard() {
    const textOf = ({ content }) =>
      Array.isArray(content) ? content.map((part) => part.text ?? '').join('\n') : content;
    return (this.requests.at(-1)?.messages ?? []).map(textOf).join('\n');
  }

  async answer(request, response) {
    const fail = ({ status, message }) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ error: { message } }));
    if (request.url !== '/v1/chat/completions') {
      this.strays.push(request.url);
      return fail(refuse(404, 'No such path.'));
    }
    if (request.headers.authorization !== `Bearer ${KEY}`) return fail(refuse(401, 'Incorrect API key provided.'));
    this.requests.push(await json(request));
    const reply = this.replies.shift() ?? refuse(400, 'The script has no more replies.');
    if (reply.status) return fail(reply);

    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const event = (body) => response.write(`data: ${JSON.stringify(body)}\n\n`);
    let reason = 'stop';
    await reply((delta) => {
      if (delta.tool_calls) reason = 'tool_calls';
      event({ choices: [{ index: 0, delta }] });
    });
    const usage = {
      prompt_tokens: Math.ceil(JSON.stringify(this.requests.at(-1) ?? '').length / 4),
      completion_tokens: 40,
    };
    event({ choices: [{ index: 0, delta: {}, finish_reason: reason }], usage });
    response.end('data: [DONE]\n\n');
  }

  stop() {
    this.server.closeAllConnections();
    this.server.close();
  }
}
