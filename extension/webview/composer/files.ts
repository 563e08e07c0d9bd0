// Pasted and dropped files.

import type { Chip } from '../../src/bridge';
import { t } from '../l10n';
import { act, addChips, fail } from '../store';

const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
const MOST_IMAGE_KB = 5000;
const MOST_TEXT_KB = 256;
const MOST_FILES = 20;

export const dropHandlers = {
  onDragOver: (event: DragEvent) => event.preventDefault(),
  onDrop(event: DragEvent) {
    const { dataTransfer } = event;
    const list = dataTransfer?.getData('application/vnd.code.uri-list') || dataTransfer?.getData('text/uri-list');
    const uris = list?.split(/\r?\n/).filter((line) => /^(file|vscode-remote|untitled):/.test(line)) ?? [];
    if (uris.length === 0) return takeFiles(event, dataTransfer);
    event.preventDefault();
    act('attachUris', uris);
  },
};

/** A spreadsheet or a word processor copies a picture of the text along with it. */
export function onPaste(event: ClipboardEvent): void {
  const { clipboardData } = event;
  const isRichText = clipboardData?.getData('text/plain') && clipboardData.types.includes('text/html');
  if (!isRichText) takeFiles(event, clipboardData);
}

function takeFiles(event: Event, transfer: DataTransfer | null): void {
  const files = [...(transfer?.files ?? [])];
  if (files.length === 0) return;
  event.preventDefault();
  if (files.length > MOST_FILES) return fail(t('Add at most {0} files at a time.', MOST_FILES));
  for (const file of files) chipOf(file).then((chip) => addChips([chip]), fail);
}

async function chipOf(file: File): Promise<Chip> {
  const label = file.name;
  const isImage = IMAGE_TYPES.includes(file.type);
  const limit = isImage ? MOST_IMAGE_KB : MOST_TEXT_KB;
  if (file.size > limit * 1000) throw new Error(t('{0} is larger than {1} KB. Attach a smaller part.', label, limit));
  if (isImage) return { label, attachment: { kind: 'image', mediaType: file.type, data: await base64(file) } };
  const text = await file.text();
  if (/[\0\ufffd]/.test(text)) throw new Error(t('{0} is not UTF-8 text or a PNG, JPEG, GIF or WebP image.', label));
  return { label, attachment: { kind: 'text', label, text } };
}

function base64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^[^,]*,/, ''));
    reader.onerror = () => reject(new Error(reader.error?.message));
    reader.readAsDataURL(file);
  });
}
