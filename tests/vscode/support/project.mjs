// The rig, a scripted model, and a workspace with two roots.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { KEY, ScriptedModel } from './model.mjs';
import { Rig } from './rig.mjs';

export class Project {
  rig = new Rig();
  root = path.join(this.rig.folder, 'my café');
  secondRoot = path.join(this.rig.folder, 'second');

  async start() {
    this.model = await ScriptedModel.start();
    this.configure();
    for (const root of [this.root, this.secondRoot]) this.rig.write(path.join(root, 'README.md'), 'A test project.\n');
    this.git('init', '--quiet');
    this.commitAll();
    const folders = [this.root, this.secondRoot].map((root) => ({ path: root }));
    this.workspace = this.rig.write('test.code-workspace', JSON.stringify({ folders }));
    // The search for local servers must find none of the developer's.
    const nowhere = `${this.model.origin}/nowhere`;
    await this.rig.start({
      OLLAMA_HOST: nowhere,
      LMSTUDIO_BASE_URL: nowhere,
      SCRIPTED_KEY: KEY,
    });
    return this;
  }

  /** Writes the user's config. */
  configure(more = {}) {
    const models = ['Big', 'Small'].map((name) => ({
      id: name.toLowerCase(),
      name,
      contextWindow: 2_000_000,
      vision: true,
    }));
    const scripted = { type: 'openai-chat', baseUrl: `${this.model.origin}/v1`, apiKeyEnv: 'SCRIPTED_KEY', models };
    const config = { providers: { scripted }, model: 'scripted/big', ...more };
    this.rig.write(path.join(this.rig.home, 'config.json'), JSON.stringify(config));
  }

  git(...parameters) {
    const env = { PATH: process.env.PATH, HOME: this.rig.folder };
    execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...parameters], {
      cwd: this.root,
      env,
    });
  }

  commitAll() {
    this.git('add', '--all');
    this.git('commit', '--quiet', '--allow-empty', '--message', 'Start');
  }

  /** Writes a file of the first root, and gives its path. */
  write = (name, text) => this.rig.write(path.resolve(this.root, name), text);
  read = (name) => fs.readFileSync(path.resolve(this.root, name), 'utf8');
  exists = (name) => fs.existsSync(path.resolve(this.root, name));

  /** Closes the window, for another one. */
  async reopen(target, options) {
    await this.closeWindow();
    this.window = await this.rig.open(target, options);
    return this.window;
  }

  async closeWindow() {
    await this.window?.close();
    this.window = undefined;
  }

  async stop() {
    this.model?.stop();
    await this.rig.stop();
  }
}
