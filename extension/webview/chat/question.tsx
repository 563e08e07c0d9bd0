// An approval, a plan or the agent's own question. It never takes the keyboard, so a stray key can't answer it.

import { useState } from 'preact/hooks';
import type { Choice, Question, QuestionKind } from '../../src/protocol';
import { Button, Chevron, Icon, IconButton, Prose, TextBox, Toggle } from '../controls';
import { t } from '../l10n';
import { Markdown } from '../markdown/markdown';
import { act, focusComposer } from '../store';

const ICONS: Record<QuestionKind, string> = {
  approval: 'shield',
  approvalWithEdits: 'shield',
  save: 'save-all',
  plan: 'checklist',
  clarify: 'question',
  limit: 'dashboard',
};

/** The choices that save a rule. Each is shown with its rule, so they are folded away. */
const LASTING = ['conversation', 'always', 'alwaysHere'];

export function QuestionCard({ conversation, question }: { conversation: string; question: Question }) {
  const { id, kind, title, subject, reason, choices } = question;
  const [reply, setReply] = useState('');
  const [plan, setPlan] = useState<string>();
  const [showsLasting, showLasting] = useState(false);
  const lasting = choices.filter((choice) => LASTING.includes(choice.id));
  const usual = choices.filter((choice) => !LASTING.includes(choice.id));
  const isApproval = kind === 'approval' || kind === 'approvalWithEdits';
  const refusal = choices.find((choice) => !choice.agrees)?.id;

  function answer(choice: string | undefined, text: string | undefined) {
    act('answer', { conversation, question: id, choice, text });
    focusComposer();
  }
  const choose = (choice: Choice) => answer(choice.id, !choice.agrees ? reply : plan === subject ? undefined : plan);
  const longButton = (choice: Choice) => (
    <button key={choice.id} type="button" class="button secondary" onClick={() => choose(choice)}>
      {kind === 'clarify' ? choice.label : t(choice.label)}
      {choice.detail && (
        <span class="detail">
          <Prose text={choice.detail} />
        </span>
      )}
    </button>
  );
  const sendReply = () => reply.trim() && answer(isApproval ? refusal : undefined, reply);
  const replyLabel = isApproval ? t('Or say what to do instead') : t('Or type your own answer');

  return (
    <section class={`question ${kind}`} aria-labelledby={`question-${id}`}>
      <header>
        <Icon name={ICONS[kind]} />
        <h2 id={`question-${id}`} class="grow">
          {kind === 'clarify' ? title : t(title)}
        </h2>
        {kind === 'plan' && plan === undefined && (
          <IconButton icon="edit" label={t('Edit the plan')} onClick={() => setPlan(subject)} />
        )}
      </header>
      {kind !== 'plan' ? (
        subject && (
          <pre class="question-subject" tabIndex={0}>
            {subject}
          </pre>
        )
      ) : plan === undefined ? (
        <div class="plan-text" tabIndex={0}>
          <Markdown text={subject} />
        </div>
      ) : (
        <TextBox label={t('Edit the plan')} value={plan} onChange={setPlan} takesFocus />
      )}
      {reason && (
        <p class="muted">
          <Prose text={reason} />
        </p>
      )}
      {kind === 'clarify' ? (
        <div class="choices">{choices.map(longButton)}</div>
      ) : (
        <div class="buttons">
          {usual.map((choice, index) => (
            <Button
              key={choice.id}
              look={index === 0 ? 'primary' : 'secondary'}
              label={t(choice.label)}
              onClick={() => choose(choice)}
            />
          ))}
          {lasting.length > 0 && (
            <Toggle isOpen={showsLasting} onToggle={showLasting}>
              <span>{t("Don't ask again")}</span>
              <Chevron isOpen={showsLasting} />
            </Toggle>
          )}
        </div>
      )}
      {showsLasting && <div class="choices">{lasting.map(longButton)}</div>}
      {usual.map(
        ({ id, label, detail }) =>
          detail && (
            <p key={id} class="muted">
              <b>{t(label)}:</b> <Prose text={detail} />
            </p>
          ),
      )}
      {(isApproval || kind === 'clarify') && (
        <div class="question-reply">
          <TextBox label={replyLabel} placeholder={replyLabel} value={reply} onChange={setReply} onSubmit={sendReply} />
          {reply.trim() && <Button label={t('Send')} onClick={sendReply} />}
        </div>
      )}
    </section>
  );
}
