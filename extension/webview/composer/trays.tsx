// What sits on top of the message box: the task list, the edits under review and queued messages.

import { useState } from 'preact/hooks';
import { checkLabel } from '../../src/bridge';
import type { ChangeKind, QueuedMessage, Review, ReviewCheck, ReviewFile, Todo, TodoStatus } from '../../src/protocol';
import { Button, Chevron, Counts, Icon, IconButton, Toggle } from '../controls';
import { fileCount, t } from '../l10n';
import { act, focusComposer, putBack, runner } from '../store';

const MOST_FILES = 200;

const TODO_STATES: Record<TodoStatus, [label: string, icon: string, tone: string]> = {
  pending: [t('Queued'), 'circle-large', ''],
  active: [t('Running'), 'record', 'info'],
  done: [t('Done'), 'pass', 'good'],
};
const CHANGES: Record<ChangeKind, [label: string, icon: string]> = {
  added: [t('New file'), 'diff-added'],
  modified: [t('Changed'), 'diff-modified'],
  deleted: [t('Deleted'), 'diff-removed'],
  renamed: [t('Renamed'), 'diff-renamed'],
};

export function TodoTray({ todos, isBusy }: { todos: Todo[]; isBusy: boolean }) {
  const [isOpen, setOpen] = useState(false);
  const done = todos.filter(({ status }) => status === 'done').length;
  if (todos.length === 0 || (done === todos.length && !isBusy && !isOpen)) return null;
  return (
    <section class="tray" aria-label={t('Task list')}>
      <div class="tray-bar">
        <Toggle isOpen={isOpen} onToggle={setOpen}>
          <Chevron isOpen={isOpen} />
          <span>{t('Tasks {0}/{1}', done, todos.length)}</span>
          {!isOpen && <span class="muted clipped">{todos.find(({ status }) => status === 'active')?.text}</span>}
        </Toggle>
      </div>
      {isOpen && (
        <ul tabIndex={0}>
          {todos.map(({ text, status }, index) => (
            <li key={index} class={`todo ${status}`}>
              <Icon label={TODO_STATES[status][0]} name={TODO_STATES[status][1]} tone={TODO_STATES[status][2]} />
              <span>{text}</span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

interface ReviewProps {
  review: Review;
  /** While a question waits, the question has the one primary button. */
  isAsking: boolean;
  isBusy: boolean;
}

export function ReviewTray({ review, isAsking, isBusy }: ReviewProps) {
  const { kind, files } = review;
  const [isOpen, setOpen] = useState(true);
  const total = (side: 'added' | 'removed') => files.reduce((sum, file) => sum + file[side], 0);
  const isPending = kind === 'pending';
  return (
    <section class="tray review" aria-label={t("Pinion's changes")}>
      <div class="tray-bar">
        <Toggle isOpen={isOpen} onToggle={setOpen}>
          <Chevron isOpen={isOpen} />
          <span>{fileCount(files.length)}</span>
          <Counts added={total('added')} removed={total('removed')} />
        </Toggle>
        <div class="buttons">
          <Button
            look={isAsking ? 'secondary' : 'primary'}
            label={isPending ? t('Accept All') : t('Keep All')}
            onClick={runner('pinion.review.acceptAll')}
          />
          <Button label={isPending ? t('Reject All') : t('Undo All')} onClick={runner('pinion.review.rejectAll')} />
          <IconButton icon="diff-multiple" label={t('Review all changes')} onClick={runner('pinion.review.open')} />
        </div>
      </div>
      {isPending && <ReviewHeader review={review} isBusy={isBusy} />}
      {isOpen && (
        <ul>
          {files.slice(0, MOST_FILES).map((file) => (
            <FileRow key={`${file.file} ${file.summary}`} under={file} isPending={isPending} />
          ))}
          {files.length > MOST_FILES && <li class="muted">{t('and {0} more', files.length - MOST_FILES)}</li>}
        </ul>
      )}
    </section>
  );
}

/** What ran on exactly this proposal, and the ways to test it further. */
function ReviewHeader({ review: { checks, canTry }, isBusy }: Omit<ReviewProps, 'isAsking'>) {
  if (checks.length === 0 && !canTry) return null;
  return (
    <div class="review-header">
      <div class="review-checks">
        {checks.map((check) => (
          <CheckRow key={check.command} first={check} checks={checks} />
        ))}
        {checks.length === 0 && <span class="muted">{t('No check has run on these changes.')}</span>}
      </div>
      <div class="buttons">
        {checks.some(({ isCurrent }) => !isCurrent) && (
          <Button
            look="quiet"
            icon="refresh"
            label={t('Run Checks Again')}
            disabled={isBusy}
            onClick={runner('pinion.review.check')}
          />
        )}
        {canTry && (
          <Button
            look="quiet"
            icon="terminal"
            label={t('Try it')}
            title={t('Open a terminal on the proposed files')}
            onClick={runner('pinion.review.try')}
          />
        )}
      </div>
    </div>
  );
}

/** The checks that ended as `first` did, on the same version. */
function CheckRow({ first, checks }: { first: ReviewCheck; checks: ReviewCheck[] }) {
  const current = first.passed ? { name: 'pass', tone: 'good' } : { name: 'error', tone: 'error' };
  const alike = checks.filter(({ passed, isCurrent }) => passed === first.passed && isCurrent === first.isCurrent);
  if (alike[0] !== first) return null;
  return (
    <div class="review-check">
      <Icon {...(first.isCurrent ? current : { name: 'warning', tone: 'warning' })} />
      <span>{checkLabel(first, t)}</span>
      {alike.map(({ command }) => (
        <code key={command} class="clipped" title={command}>
          {command}
        </code>
      ))}
    </div>
  );
}

function FileRow({ under, isPending }: { under: ReviewFile; isPending: boolean }) {
  const { path, file, change, from, added, removed, summary } = under;
  const slash = path.lastIndexOf('/');
  const on = (action: 'open' | 'accept' | 'reject') => () => act('reviewFile', { file, action });
  return (
    <li class="review-file">
      <button type="button" class="toggle" title={from ? `${from} → ${path}` : path} onClick={on('open')}>
        <Icon label={CHANGES[change][0]} name={CHANGES[change][1]} tone={`change-${change}`} />
        <span class="clipped file-name">{path.slice(slash + 1)}</span>
        <span class="clipped muted">{from ? `← ${from}` : path.slice(0, Math.max(slash, 0))}</span>
        <span class="grow" />
        {summary ? <span class="summary">{summary}</span> : <Counts added={added} removed={removed} />}
      </button>
      <IconButton icon="check" label={isPending ? t('Accept {0}', path) : t('Keep {0}', path)} onClick={on('accept')} />
      <IconButton
        icon="discard"
        label={isPending ? t('Reject {0}', path) : t('Undo {0}', path)}
        onClick={on('reject')}
      />
    </li>
  );
}

export function RedoTray() {
  const [isDismissed, dismiss] = useState(false);
  if (isDismissed) return null;
  return (
    <div class="tray tray-bar">
      <Icon name="history" />
      <span class="grow">{t('Files were restored.')}</span>
      <Button look="quiet" icon="redo" label={t('Redo')} onClick={runner('pinion.redo')} />
      <IconButton icon="close" label={t('Dismiss')} onClick={() => dismiss(true)} />
    </div>
  );
}

export function QueueTray({ conversation, queued }: { conversation: string; queued: QueuedMessage[] }) {
  if (queued.length === 0) return null;
  function takeBack({ id, text }: QueuedMessage) {
    act('pinion/turn/unqueue', { conversation, message: id });
    putBack({ text, chips: [] });
    focusComposer();
  }
  return (
    <section class="tray" aria-label={t('Queued messages')}>
      <ul>
        {queued.map(({ id, text }) => (
          <li key={id} class="queued">
            <Icon name="clock" label={t('Queued')} />
            <span class="grow clipped" title={text}>
              {text}
            </span>
            <IconButton icon="close" label={t('Take back')} onClick={() => takeBack({ id, text })} />
          </li>
        ))}
      </ul>
    </section>
  );
}
