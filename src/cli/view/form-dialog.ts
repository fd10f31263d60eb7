import type { AcpFormAnswer, AcpFormRequest } from '../../provider/index.js';
import { asLabel, type Dialog, withDialog } from './dialog.js';
import { fitBesideGutter, paint, safeLine, safeText, withGutter } from './style.js';

type Value = string | number | boolean | string[];
type Titled = readonly { readonly const: string; readonly title?: string; readonly description?: string | null }[];

/** The keywords of ACP's form fields. The provider has checked that they are consistent. */
interface Property {
  readonly type: 'string' | 'number' | 'integer' | 'boolean' | 'array';
  readonly title?: string | null;
  readonly description?: string | null;
  readonly default?: Value | null;
  readonly enum?: readonly string[] | null;
  readonly oneOf?: Titled | null;
  readonly items?: { readonly enum?: readonly string[]; readonly anyOf?: Titled };
  readonly minimum?: number | null;
  readonly maximum?: number | null;
  readonly minLength?: number | null;
  readonly maxLength?: number | null;
  readonly minItems?: number | null;
  readonly maxItems?: number | null;
}

/** A symbol means that the person backed out, and `undefined` that they skipped the field. */
type Answer = Value | symbol | undefined;

/** Asks the agent's questions one by one. */
export async function askForm({
  instanceId,
  message,
  requestedSchema,
  signal,
}: AcpFormRequest): Promise<AcpFormAnswer> {
  const answer = await withDialog<AcpFormAnswer>(signal, async (dialog) => {
    const { clack, io, show } = dialog;
    show(
      `${paint('yellow', `The agent ${instanceId} asks (Esc cancels):`)}\n${withGutter(fitBesideGutter(safeText(message)))}`,
    );
    const fields = Object.entries((requestedSchema.properties ?? {}) as Record<string, Property>);
    const willing = await clack.confirm({
      ...io,
      message: fields.length > 0 ? 'Answer?' : 'Accept?',
      inactive: 'Decline',
      initialValue: fields.length > 0,
    });
    if (willing !== true) return { action: willing === false ? 'decline' : 'cancel' };

    const content = new Map<string, Value>();
    for (;;) {
      for (const [name, property] of fields) {
        const label = asLabel([property.title || name, property.description].filter(Boolean).join(': '));
        const filled = { ...property, default: content.get(name) ?? property.default };
        const value = await askField(dialog, label, filled, requestedSchema.required?.includes(name) ?? false);
        if (typeof value === 'symbol') return { action: 'cancel' };
        if (value === undefined) content.delete(name);
        else content.set(name, value);
      }
      const next = fields.length > 0 ? await review(dialog) : 'accept';
      if (next === 'accept') return { action: next, content: Object.fromEntries(content) };
      if (next !== 'change') return { action: next === 'decline' ? next : 'cancel' };
      show('Changing the answers.');
    }
  });
  return answer ?? { action: 'cancel' };
}

/** ACP requires that a person can look their answers over, and change them, before they are sent. */
function review({ clack, io }: Dialog): Promise<string | symbol> {
  const options = [
    { value: 'accept', label: 'Send' },
    { value: 'change', label: 'Change them' },
    { value: 'decline', label: 'Decline' },
  ];
  return clack.select({ ...io, message: 'Send these answers?', options });
}

function askField(dialog: Dialog, message: string, property: Property, required: boolean): Promise<Answer> {
  const { clack, io } = dialog;
  if (property.type === 'boolean') return clack.confirm({ ...io, message, initialValue: property.default === true });
  if (property.type === 'array') return askSeveral(dialog, message, property, required);
  const choices = choicesOf(property.enum, property.oneOf);
  if (choices.length === 0) return askTyped(dialog, message, property, required);
  const options = required ? choices : [...choices, { value: undefined, label: '(skip)' }];
  return clack.select<string | undefined>({
    ...io,
    message,
    options,
    initialValue: (property.default as string | null) ?? choices[0]?.value,
  });
}

async function askSeveral(
  { clack, io, show }: Dialog,
  message: string,
  property: Property,
  required: boolean,
): Promise<Answer> {
  const options = choicesOf(property.items?.enum, property.items?.anyOf);
  for (;;) {
    const chosen = await clack.multiselect({
      ...io,
      message,
      options,
      required: false,
      initialValues: (property.default as string[] | null) ?? [],
    });
    if (typeof chosen === 'symbol') return chosen;
    if (chosen.length === 0 && !required) return undefined;
    const problem = outOfRange(chosen.length, property.minItems, property.maxItems);
    if (!problem) return chosen;
    show(`Choose ${problem}.`);
  }
}

async function askTyped(
  { clack, io }: Dialog,
  message: string,
  property: Property,
  required: boolean,
): Promise<Answer> {
  const validate = (text = ''): string | undefined =>
    text === '' && !required ? undefined : findProblem(text, property);
  const text = await clack.text({ ...io, message, validate, initialValue: safeLine(String(property.default ?? '')) });
  if (typeof text === 'symbol') return text;
  if (!text && !required) return undefined;
  return property.type === 'string' ? (text ?? '') : Number(text);
}

function findProblem(text: string, { type, minimum, maximum, minLength, maxLength }: Property): string | undefined {
  if (type === 'string') {
    const problem = outOfRange([...text].length, minLength, maxLength);
    return problem && `Type ${problem} characters.`;
  }
  const isValid = type === 'integer' ? Number.isSafeInteger : Number.isFinite;
  if (text.trim() === '' || !isValid(Number(text))) return `Type a ${type === 'integer' ? 'whole ' : ''}number.`;
  const problem = outOfRange(Number(text), minimum, maximum);
  return problem && `It must be ${problem}.`;
}

function outOfRange(value: number, minimum?: number | null, maximum?: number | null): string | undefined {
  if (value < (minimum ?? value)) return `at least ${minimum}`;
  return value > (maximum ?? value) ? `at most ${maximum}` : undefined;
}

function choicesOf(
  plain: Property['enum'],
  titled: Property['oneOf'],
): { value: string; label: string; hint?: string }[] {
  return (titled ?? plain?.map((value): Titled[number] => ({ const: value })) ?? []).map((choice) => ({
    value: choice.const,
    label: asLabel(choice.title || choice.const),
    hint: choice.description ? asLabel(choice.description) : undefined,
  }));
}
