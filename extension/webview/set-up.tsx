// Choosing a model for the first time: what was found, a key to test, or the built-in model.

import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../src/bridge';
import type { SetupOption } from '../src/protocol';
import { Button, Callout, Chevron, Icon, IconButton, isComposing, Logo, Toggle } from './controls';
import { call } from './host';
import { t } from './l10n';
import { act, focusComposer, runner, update } from './store';

export function SetUp({ conversation, canClose }: { conversation: string; canClose: boolean }) {
  const [options, setOptions] = useState<SetupOption[]>();
  const [failure, setFailure] = useState<string>();
  const [chosen, choose] = useState<string>();
  function detect() {
    setOptions(undefined);
    setFailure(undefined);
    call('detect', {}).then(
      (found) => setOptions(found.options),
      (error) => setFailure(messageOf(error)),
    );
  }
  useEffect(detect, []);
  const group = (heading: string, members: SetupOption[] = []) =>
    members.length > 0 && (
      <section class="rows">
        <div class="rows-heading">
          <h2>{heading}</h2>
        </div>
        {members.map((option) => (
          <div key={option.provider} class="provider">
            <Toggle
              isOpen={chosen === option.provider}
              onToggle={(isOpen) => choose(isOpen ? option.provider : undefined)}
            >
              <Icon name={option.found ? 'pass' : option.needsKey ? 'key' : 'vm'} tone={option.found ? 'good' : ''} />
              <span class="grow">
                {option.name}
                {(option.found || !option.needsKey) && <span class="detail">{option.detail}</span>}
              </span>
              <Chevron isOpen={chosen === option.provider} />
            </Toggle>
            {chosen === option.provider && <ProviderForm conversation={conversation} option={option} />}
          </div>
        ))}
      </section>
    );
  return (
    <main class="screen set-up">
      {canClose && <IconButton icon="close" label={t('Back to the chat')} onClick={close} />}
      <header class="hero">
        <Logo />
        <h1>{t('Choose a model')}</h1>
        <p>{t('Use a key, a server on this machine, or the built-in model.')}</p>
      </header>
      {failure && <Callout level="error" text={failure} />}
      {!options && !failure && (
        <p class="starting" role="status">
          <Icon name="loading" /> {t('Looking for keys and local servers…')}
        </p>
      )}
      {group(
        t('Ready to use'),
        options?.filter(({ found }) => found),
      )}
      {group(
        t('With no key'),
        options?.filter(({ found, needsKey }) => !found && !needsKey),
      )}
      {group(
        t('With a key'),
        options?.filter(({ found, needsKey }) => !found && needsKey),
      )}
      <div class="buttons">
        <Button look="quiet" icon="refresh" label={t('Look Again')} onClick={detect} />
        <Button look="quiet" icon="json" label={t('Open Configuration')} onClick={runner('pinion.openConfig')} />
      </div>
    </main>
  );
}

function close(): void {
  update({ isSettingUp: false });
  focusComposer();
}

function ProviderForm({ conversation, option }: { conversation: string; option: SetupOption }) {
  const [values, setValues] = useState({ key: '', baseUrl: '', model: '' });
  const [showsMore, showMore] = useState(false);
  const [isTesting, setTesting] = useState(false);
  const [failure, setFailure] = useState<string>();
  const form = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => form.current?.querySelector('input')?.focus(), []);
  useLayoutEffect(() => void form.current?.scrollIntoView({ block: 'nearest' }), [failure, showsMore]);

  async function save() {
    if (isTesting) return;
    setTesting(true);
    setFailure(undefined);
    const [key, baseUrl, model] = [values.key, values.baseUrl, values.model].map((value) => value.trim() || undefined);
    try {
      const { id } = await call('setUp', { provider: option.provider, key, baseUrl, model });
      act('pinion/conversation/configure', { conversation, model: id });
      close();
    } catch (error) {
      setFailure(messageOf(error));
      setTesting(false);
      // The cause may be an address or a model that this provider needs.
      showMore(true);
    }
  }

  const field = (name: keyof typeof values, label: string) => (
    <label>
      {label}
      <input
        {...(name === 'key' ? { type: 'password' } : { type: 'text' })}
        autocomplete="off"
        spellcheck={false}
        value={values[name]}
        onInput={({ currentTarget }) => setValues((known) => ({ ...known, [name]: currentTarget.value }))}
        onKeyDown={(event) => event.key === 'Enter' && !isComposing(event) && void save()}
      />
    </label>
  );
  const asksForKey = option.needsKey && !option.found;
  return (
    <div class="provider-form" ref={form}>
      {asksForKey && field('key', t('API key'))}
      {showsMore && !asksForKey && field('key', t('API key (optional)'))}
      {showsMore && field('baseUrl', t('Base URL (optional)'))}
      {showsMore && field('model', t('Model (optional)'))}
      <div role="alert">{failure && <Callout level="error" text={failure} />}</div>
      <div class="buttons">
        <Button
          look="primary"
          icon={isTesting ? 'loading' : undefined}
          label={isTesting ? t('Testing…') : t('Test and Use')}
          onClick={() => void save()}
        />
        {!showsMore && <Button look="quiet" label={t('More Options')} onClick={() => showMore(true)} />}
      </div>
    </div>
  );
}
