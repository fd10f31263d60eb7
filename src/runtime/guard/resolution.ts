import type {
  AgentElicitationAnswer,
  AgentElicitationField,
  AgentRequest,
  AgentRequestReceipt,
  AgentRequestResolution,
} from '../../protocol/requests.js';
import { type Rules, violation } from './rules.js';
import type { SessionStatus } from './session-status.js';

/** Refuses an answer that the request did not offer. The request stays open. */
export function checkResolution(request: AgentRequest, resolution: AgentRequestResolution, rules: Rules): void {
  const problem = findProblem(request, resolution);
  if (problem) throw violation(rules, 'request_resolution_mismatch', problem);
}

function findProblem(request: AgentRequest, resolution: AgentRequestResolution): string | undefined {
  if (request.requestKind !== resolution.requestKind) return `The request is of kind "${request.requestKind}".`;
  if (request.requestKind === 'approval' && resolution.disposition === 'selected') {
    const offered = request.options.some(({ optionId }) => optionId === resolution.optionId);
    return offered ? undefined : 'The request offers no option with that ID.';
  }
  if (request.requestKind === 'elicitation' && resolution.disposition === 'answered') {
    const answers = new Map(resolution.answers.map((answer) => [answer.fieldId, answer]));
    const matched = request.fields.filter(({ fieldId }) => answers.has(fieldId));
    if (matched.length !== resolution.answers.length) return 'Each answer must name a different field of the form.';
    const wrong = request.fields.find((field) => !satisfies(field, answers.get(field.fieldId)));
    return wrong && `The field "${wrong.fieldId}" needs an answer of kind "${wrong.kind}", within what it offers.`;
  }
  return undefined;
}

function satisfies(field: AgentElicitationField, answer: AgentElicitationAnswer | undefined): boolean {
  if (!answer) return !field.required;
  if (field.kind === 'boolean' || answer.kind === 'boolean') return field.kind === answer.kind;
  const values = answer.kind === 'multi_select' ? answer.values : [answer.value ?? []].flat();
  const offered = field.options.filter(({ value }) => values.includes(value));
  return (
    field.kind === answer.kind &&
    offered.length === values.length &&
    values.length >= (field.required ? 1 : 0) &&
    values.length <= (field.kind === 'multi_select' ? field.maxSelections : 1)
  );
}

/** Refuses a receipt of an unknown kind. An uncertain one makes the session unusable: the agent may or may not have the answer. */
export function checkReceipt(receipt: AgentRequestReceipt, status: SessionStatus): AgentRequestReceipt {
  if (receipt?.status === 'delivered') return receipt;
  if (receipt?.status === 'rejected' && ['pending', 'unavailable'].includes(receipt.requestState)) return receipt;
  if (receipt?.status === 'delivery_uncertain') {
    status.fail(new Error('An answer may or may not have reached the agent.'));
    return receipt;
  }
  const error = violation(status.rules, 'invalid_output', 'The provider returned an unknown kind of receipt.');
  status.fail(error);
  throw error;
}
