// Makes `path:line` a link.

import type { ComponentChild, ComponentChildren } from 'preact';
import { act } from '../store';

const MOST_PATH_CHARS = 300;
const PLACE = /^((?:[a-z]:)?[\p{L}\p{N}_@.\\/()[\]+-]*\.([a-z][a-z\d]{0,9}))(?:(?::|#L)(\d+)(?:[-:]L?\d+)?)?$/iu;
/** `a.b` with any other ending is more likely a member of an object, or a host with a port. */
const FILE_ENDINGS = new Set(
  'c cc cjs cpp cs css go h hpp html java js json jsx kt lua md mjs php py rb rs sh sql swift toml ts tsx txt vue xml yaml yml'.split(
    ' ',
  ),
);

interface Place {
  place: string;
  line?: number;
}

export function placeIn(text: string): Place | undefined {
  const [, place, ending = '', line] = (text.length <= MOST_PATH_CHARS && PLACE.exec(text)) || [];
  if (!place || !(/[/\\]/.test(place) || FILE_ENDINGS.has(ending))) return undefined;
  return { place, line: line ? Math.max(0, Number(line) - 1) : undefined };
}

/** In running text, only a path with a line is a link. */
export function linkPaths(text: string): ComponentChild {
  if (!/\w:\d/.test(text)) return text;
  const parts: ComponentChild[] = [];
  let end = 0;
  for (const { 0: word, index } of text.matchAll(/[^\s(),;'"，。：（）]+/g)) {
    const written = word.length <= MOST_PATH_CHARS ? word.replace(/[.:!?]+$/, '') : '';
    const place = placeIn(written);
    if (place?.line === undefined) continue;
    parts.push(text.slice(end, index), <FileLink {...place}>{written}</FileLink>);
    end = index + written.length;
  }
  return [...parts, text.slice(end)];
}

export function FileLink({ place, line, children }: Place & { children: ComponentChildren }) {
  function open(event: Event) {
    event.preventDefault();
    // Or VS Code's own handler would follow the address too.
    event.stopPropagation();
    act('openFile', { place, line });
  }
  return (
    <a href="#" class="file-link" title={place} onClick={open}>
      {children}
    </a>
  );
}
