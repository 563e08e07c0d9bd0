// The message box, with what will be sent and how.

import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Chip, labelLines, type Surroundings } from '../../src/bridge';
import type { Snapshot } from '../../src/protocol';
import { Icon, IconButton, TextBox } from '../controls';
import { call } from '../host';
import { t } from '../l10n';
import { act, current, EMPTY_DRAFT, fail, putBack, setDraft, type State, update } from '../store';
import { useCompletion } from './completion';
import { onPaste } from './files';
import { OptionList } from './options';
import { Meter, ModelPicker, ModePicker } from './pickers';

/** Outlives the composer, which is not drawn during set-up. */
let focusRequestsMet = 0;

export function Composer({
  state,
  snapshot,
  surroundings,
}: {
  state: State;
  snapshot: Snapshot;
  surroundings: Surroundings;
}) {
  const { draft, activeFile, withEditor, focusRequests } = state;
  const { conversation, status } = snapshot;
  const box = useRef<HTMLTextAreaElement>(null);
  const completion = useCompletion(box, draft.text);
  const isCompleting = completion.options.length > 0;

  const hasText = draft.text.trim() !== '';

  useLayoutEffect(() => {
    if (focusRequests > focusRequestsMet) box.current?.focus();
    focusRequestsMet = focusRequests;
  }, [focusRequests]);

  /** Empties the box at once, and puts the message back if it could not be sent. */
  function submit(deliver: (text: string, chips: Chip[]) => Promise<void>) {
    const { text, chips } = current().draft;
    if (!text.trim()) return;
    setDraft(EMPTY_DRAFT);
    update({ failure: undefined, sent: current().sent + 1 });
    box.current?.focus();
    deliver(text, chips).catch((error) => {
      putBack({ text, chips });
      fail(error);
    });
  }
  const send = () =>
    submit((text, chips) =>
      call('prompt', { conversation, text, withEditor, attachments: chips.map((chip) => chip.attachment) }),
    );

  function mention() {
    const element = box.current;
    if (!element) return;
    element.focus();
    const isAfterWord = /\S/.test(element.value[element.selectionEnd - 1] ?? '');
    element.setRangeText(isAfterWord ? ' @' : '@', element.selectionEnd, element.selectionEnd, 'end');
    setDraft({ text: element.value });
  }

  return (
    <div class="composer">
      {isCompleting && (
        <div class="popup completions">
          <OptionList
            id="completions"
            label={t('Suggestions')}
            options={completion.options}
            active={completion.active}
          />
        </div>
      )}
      {(activeFile || draft.chips.length > 0) && (
        <div class="chips">
          {activeFile && (
            <button
              type="button"
              class="chip"
              aria-pressed={withEditor}
              title={t('Send the active file, cursor and selection')}
              onClick={() => update({ withEditor: !withEditor })}
            >
              <Icon name={withEditor ? 'eye' : 'eye-closed'} />
              <span class="clipped">{labelLines(activeFile.name, activeFile.selection)}</span>
            </button>
          )}
          {draft.chips.map((chip, index) => (
            <ChipView
              key={index}
              chip={chip}
              remove={() => setDraft({ chips: draft.chips.filter((other) => other !== chip) })}
            />
          ))}
        </div>
      )}
      <TextBox
        element={box}
        label={t('Message')}
        placeholder={status.busy ? t('Add to the running turn') : t('Ask anything, @ to mention, / for commands')}
        value={draft.text}
        onChange={(text) => setDraft({ text })}
        onSubmit={send}
        onKey={completion.onKey}
        attributes={{
          'aria-autocomplete': 'list',
          'aria-controls': isCompleting ? 'completions' : undefined,
          'aria-activedescendant': isCompleting ? `completions-${completion.active}` : undefined,
          onBlur: completion.close,
          onClick: completion.close,
          onPaste,
        }}
      />
      <div class="composer-bar">
        <IconButton icon="mention" label={t('Mention a file or symbol')} onClick={mention} />
        <ModePicker conversation={conversation} mode={status.mode} />
        <ModelPicker conversation={conversation} model={status.model} models={surroundings.models} />
        <span class="grow" />
        <Meter status={status} />
        {hasText && draft.chips.length === 0 && surroundings.hasFolder && !status.busy && (
          <IconButton
            icon="run-all"
            label={t('Run as a background task')}
            onClick={() => submit((text) => call('submitTask', text))}
          />
        )}
        {status.busy && (
          <IconButton icon="debug-stop" label={t('Stop')} onClick={() => act('pinion/turn/cancel', { conversation })} />
        )}
        {(hasText || !status.busy) && (
          <IconButton look="primary" icon="arrow-up" label={t('Send')} disabled={!hasText} onClick={send} />
        )}
      </div>
    </div>
  );
}

function ChipView({ chip: { label, attachment }, remove }: { chip: Chip; remove: () => void }) {
  return (
    <span class="chip" title={attachment.kind === 'file' ? attachment.file : label}>
      {attachment.kind === 'image' ? (
        <img alt="" src={`data:${attachment.mediaType};base64,${attachment.data}`} />
      ) : (
        <Icon name={attachment.kind === 'file' ? 'file' : 'output'} />
      )}
      <span class="clipped">{label}</span>
      <IconButton icon="close" label={t('Remove {0}', label)} onClick={remove} />
    </span>
  );
}
