// Offers the models of VS Code's Language Model API to the server, and makes its calls to them.

import * as vscode from 'vscode';
import { Owner } from './owner';
import type { JsonValue, RelayMessage, RelayPart, RelayRequestParams } from './protocol';
import type { Server } from './server/server';

export class Relay extends Owner {
  private models = new Map<string, vscode.LanguageModelChat>();
  private readonly calls = new Map<number, vscode.CancellationTokenSource>();

  constructor(private readonly server: Server) {
    super();
    server.whenRunning(() => this.offer());
    server.handle('pinion/relay/request', (request) => this.call(request).then(() => ({})));
    server.listen('pinion/relay/cancel', ({ request }) => this.calls.get(request)?.cancel());
    this.own(server.onState(() => this.calls.forEach((call) => call.cancel())));
    this.own(vscode.lm.onDidChangeChatModels(() => server.inBackground(this.offer())));
  }

  async offer(): Promise<void> {
    const found = await vscode.lm.selectChatModels();
    this.models = new Map(found.map((model) => [`${model.vendor}/${model.id}`, model]));
    const models = [...this.models].map(([id, { name, maxInputTokens }]) => ({ id, name, maxInputTokens }));
    await this.server.request('pinion/relay/offer', { models });
  }

  private async call({ request, model, messages, tools }: RelayRequestParams): Promise<void> {
    const chat = this.models.get(model);
    if (!chat) throw new Error(vscode.l10n.t('VS Code no longer offers the model {0}.', model));
    const call = new vscode.CancellationTokenSource();
    this.calls.set(request, call);
    try {
      const options = {
        justification: vscode.l10n.t('Pinion uses this model to answer you and to edit your code.'),
        tools: tools.map(({ name, description, schema }) => ({ name, description, inputSchema: schema as object })),
      };
      const { stream } = await chat.sendRequest(messages.map(toEditor), options, call.token);
      for await (const received of stream) {
        const part = fromEditor(received);
        if (part) await this.server.notify('pinion/relay/part', { request, part });
      }
    } finally {
      this.calls.delete(request);
      call.dispose();
    }
  }
}

function toEditor({ role, parts }: RelayMessage): vscode.LanguageModelChatMessage {
  const { User, Assistant } = vscode.LanguageModelChatMessageRole;
  const content = parts.map((part) => {
    switch (part.kind) {
      case 'text':
        return new vscode.LanguageModelTextPart(part.text);
      case 'call':
        return new vscode.LanguageModelToolCallPart(part.id, part.name, part.arguments as object);
      case 'result':
        return new vscode.LanguageModelToolResultPart(part.id, [new vscode.LanguageModelTextPart(part.text)]);
    }
  });
  return new vscode.LanguageModelChatMessage(role === 'user' ? User : Assistant, content);
}

function fromEditor(part: unknown): RelayPart | undefined {
  if (part instanceof vscode.LanguageModelTextPart) return { kind: 'text', text: part.value };
  if (part instanceof vscode.LanguageModelToolCallPart) {
    return { kind: 'call', id: part.callId, name: part.name, arguments: part.input as JsonValue };
  }
  return undefined;
}
