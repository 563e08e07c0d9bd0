const translations = JSON.parse(document.getElementById('translations')?.textContent ?? '{}') as Record<string, string>;

/** Translates like `vscode.l10n.t`, from the same bundle. */
export function t(message: string, ...values: (string | number)[]): string {
  const template = Object.hasOwn(translations, message) ? (translations[message] ?? message) : message;
  return template.replace(/\{(\d)\}/g, (whole, index: string) => String(values[Number(index)] ?? whole));
}

export function fileCount(count: number): string {
  return count === 1 ? t('1 file') : t('{0} files', count);
}
