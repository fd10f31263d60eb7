import type {
  AvailableCommand,
  LoadSessionResponse,
  SessionConfigOption,
  SessionUpdate,
} from '@agentclientprotocol/sdk';
import type { Session, SessionSetting } from '../session/index.js';
import { ignore } from '../support/cleanup.js';
import type { Editor } from './editor.js';
import type { SessionView } from './session-view.js';

/** Keeps the editor's copy of a session's settings and slash commands up to date. */
export class Controls {
  readonly #view: SessionView;
  readonly #editor: Editor;
  readonly #ownCommands: readonly AvailableCommand[];
  readonly #session: () => Session | undefined;
  /** As last sent, by the kind of update. */
  readonly #sent = new Map<string, string>();
  #settings: readonly SessionSetting[] = [];
  #commands: readonly AvailableCommand[] = [];
  #isRefreshDue = false;

  constructor(view: SessionView, editor: Editor, own: readonly AvailableCommand[], session: () => Session | undefined) {
    this.#view = view;
    this.#editor = editor;
    this.#ownCommands = own;
    this.#session = session;
  }

  get mode(): SessionSetting | undefined {
    return this.#settings.find(
      ({ name, category, value }) => (category ?? name) === 'mode' && typeof value !== 'boolean',
    );
  }

  /** The settings in both of ACP's forms, since an editor may know only modes. */
  get described(): LoadSessionResponse {
    const { mode } = this;
    if (this.#settings.length === 0) return {};
    return {
      configOptions: this.#settings.map((setting) => toConfigOption(setting, this.#editor.takesBooleans)),
      modes: mode && {
        currentModeId: String(mode.value ?? ''),
        availableModes: mode.choices.map(({ name, label, description }) => ({ id: name, name: label, description })),
      },
    };
  }

  offers(command: string): boolean {
    return this.#commands.some(({ name }) => name === command);
  }

  /** For the response that opens the session. */
  async describe(session: Session): Promise<LoadSessionResponse> {
    this.#settings = await session.listSettings();
    for (const update of this.#settingUpdates()) this.#sent.set(update.sessionUpdate, JSON.stringify(update));
    return this.described;
  }

  /** News that piles up, or that comes while the editor is behind, becomes one update. */
  refreshSoon(): void {
    if (this.#isRefreshDue) return;
    this.#isRefreshDue = true;
    setImmediate(async () => {
      await this.#editor.connection.room();
      this.#isRefreshDue = false;
      await this.refresh();
    });
  }

  /** Sends what has changed. A lost agent lists nothing, and its loss is reported elsewhere. */
  async refresh(): Promise<void> {
    const session = this.#session();
    const lists = session && (await Promise.all([session.listSettings(), session.listCommands()]).catch(ignore));
    if (!lists) return;
    const [settings, commands] = lists;
    this.#settings = settings;
    const theirs = commands
      .filter((command) => !this.#ownCommands.some(({ name }) => name === command.name))
      .map(({ name, summary = '', inputHint }) => ({
        name,
        description: summary,
        input: inputHint ? { hint: inputHint } : undefined,
      }));
    const availableCommands = [...theirs, ...this.#ownCommands];
    this.#commands = availableCommands;
    for (const update of [
      ...this.#settingUpdates(),
      { sessionUpdate: 'available_commands_update', availableCommands } as const,
    ]) {
      const text = JSON.stringify(update);
      if (this.#sent.get(update.sessionUpdate) !== text) this.#view.send(update);
      this.#sent.set(update.sessionUpdate, text);
    }
  }

  #settingUpdates(): SessionUpdate[] {
    const { configOptions, modes } = this.described;
    return [
      ...(configOptions ? [{ sessionUpdate: 'config_option_update', configOptions } as const] : []),
      ...(modes ? [{ sessionUpdate: 'current_mode_update', currentModeId: modes.currentModeId } as const] : []),
    ];
  }
}

function toConfigOption(setting: SessionSetting, takesBooleans: boolean): SessionConfigOption {
  const { name: id, label: name, description, category, value, choices } = setting;
  const named = { id, name, description, category };
  if (typeof value === 'boolean' && takesBooleans) return { ...named, type: 'boolean', currentValue: value };
  const options =
    typeof value === 'boolean'
      ? [
          { value: 'true', name: 'On' },
          { value: 'false', name: 'Off' },
        ]
      : choices.map((choice) => ({ value: choice.name, name: choice.label, description: choice.description }));
  return { ...named, type: 'select', currentValue: String(value ?? ''), options };
}
