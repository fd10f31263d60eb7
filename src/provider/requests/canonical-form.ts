import type { CreateElicitationResponse } from '@agentclientprotocol/sdk';
import type { AgentElicitationAnswer, AgentElicitationField } from '../../protocol/requests.js';
import type { AcpFormContent } from '../facilities/contracts.js';
import { type Form, type FormField, isValidValue } from './form.js';
import type { Question } from './request-queue.js';

export const MAX_CANONICAL_FIELDS = 16;
const MAX_CANONICAL_CHOICES = 100;
const PROVIDE = 'provide_answers';
const CANCEL = { action: 'cancel' } as const;

const fieldId = (index: number): string => `acp:field:${index + 1}`;
const choiceId = (index: number): string => `acp:choice:${index + 1}`;

/**
 * Turns a form into canonical requests, unless that would change its meaning. A canonical request can only be
 * answered or canceled, so a first stage asks whether to answer or to decline.
 */
export function formQuestion(form: Form): Question<CreateElicitationResponse> | undefined {
  if (form.fields.length > MAX_CANONICAL_FIELDS || !form.fields.every(isCanonical)) return undefined;
  const stage = (fields: AgentElicitationField[]) => (requestId: string) =>
    ({ requestKind: 'elicitation', requestId, prompt: form.message, fields }) as const;

  const answersStage: Question<CreateElicitationResponse> = {
    unanswered: CANCEL,
    ask: stage(form.fields.map(toCanonicalField)),
    answer: (resolution) => ({
      response:
        resolution.disposition === 'answered'
          ? { action: 'accept', content: toContent(form, resolution.answers) }
          : CANCEL,
    }),
  };
  return {
    unanswered: CANCEL,
    ask: stage([intentField(form)]),
    answer(resolution) {
      if (resolution.disposition !== 'answered') return { response: CANCEL };
      if (!resolution.answers.some((answer) => answer.kind === 'single_select' && answer.value === PROVIDE)) {
        return { response: { action: 'decline' } };
      }
      return form.fields.length > 0 ? { next: answersStage } : { response: { action: 'accept', content: {} } };
    },
  };
}

function isCanonical(field: FormField): boolean {
  if (field.fallback !== undefined) return false;
  if (field.type === 'boolean') return true;
  if (!field.choices || field.choices.length > MAX_CANONICAL_CHOICES) return false;
  // A canonical list has no minimum of its own: required means one or more.
  if (field.type === 'array') return (field.minimum ?? 0) === (field.required ? 1 : 0) && field.maximum !== 0;
  return field.choices.every(({ value }) => isValidValue(field, value));
}

function intentField(form: Form): AgentElicitationField {
  return {
    fieldId: 'acp:form-intent',
    kind: 'single_select',
    label: 'Respond to this request?',
    required: true,
    sensitivity: 'ordinary',
    allowOther: false,
    options: [
      { value: PROVIDE, label: form.fields.length > 0 ? 'Provide answers' : 'Accept' },
      { value: 'decline', label: 'Decline' },
    ],
  };
}

function toCanonicalField(
  { type, label, description, required, choices, maximum }: FormField,
  index: number,
): AgentElicitationField {
  const base = {
    fieldId: fieldId(index),
    label,
    ...(description && { description }),
    required,
    sensitivity: 'ordinary',
  } as const;
  if (!choices) return { ...base, kind: 'boolean' };
  const options = choices.map((choice, position) => ({ ...choice, value: choiceId(position) }));
  if (type === 'string') return { ...base, kind: 'single_select', options, allowOther: false };
  return {
    ...base,
    kind: 'multi_select',
    options,
    allowOther: false,
    maxSelections: Math.min(maximum ?? options.length, options.length),
  };
}

/** The runtime has checked the answers against the request. */
function toContent(form: Form, answers: readonly AgentElicitationAnswer[]): AcpFormContent {
  const entries = form.fields.map(({ name, choices = [] }, index) => {
    const answer = answers.find((each) => each.fieldId === fieldId(index));
    const native = (id: string | undefined): string | undefined =>
      choices.find((_, position) => choiceId(position) === id)?.value;
    if (answer?.kind === 'multi_select') return [name, answer.values.map(native)];
    return [name, answer?.kind === 'single_select' ? native(answer.value) : answer?.value];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
