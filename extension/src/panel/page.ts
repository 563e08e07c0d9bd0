import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';

/** The panel's page. It can load its own script, style and font, show pasted images, and reach nothing else. */
export function page(webview: vscode.Webview, assets: vscode.Uri): string {
  const nonce = randomUUID();
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
  ];
  const translations = JSON.stringify(vscode.l10n.bundle ?? {}).replaceAll('<', '\\u003c');
  return `<!DOCTYPE html>
<html lang="${vscode.l10n.bundle ? vscode.env.language : 'en'}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Pinion</title>
<link rel="stylesheet" href="${asset('panel.css')}">
</head>
<body>
<div id="root"></div>
<script id="translations" type="application/json">${translations}</script>
<script nonce="${nonce}" src="${asset('panel.js')}"></script>
</body>
</html>`;
}
