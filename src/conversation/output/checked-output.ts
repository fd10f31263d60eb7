import type { OwnAgentError } from '../../protocol/agent-error.js';
import { type AgentEvent, type AgentTurnCompletion, isAnswerText } from '../../protocol/events.js';
import type { AgentInputPart } from '../../protocol/input.js';
import type { Warn } from '../../support/codes.js';
import { isRecord } from '../../support/options.js';
import type { Review, TurnStep } from '../turn-contracts.js';
import { type Candidate, findJson, looksLikeProse } from './find-json.js';
import { compileOutputSchema, type OutputSchema, type Verdict } from './output-schema.js';

const DEFAULT_RETRIES = 2;
const MAX_MESSAGE_LENGTH = 4 * 2 ** 20;
const AMBIGUOUS: Verdict = { issues: ['The message has several values that could be the answer. Give only one.'] };
const CUT_OFF: Verdict = { issues: ['The turn reached a limit before the answer was complete.'] };
const NOT_FINAL: Verdict = { issues: ['No answer came after the last tool call.'] };
const INVALID: OwnAgentError = {
  category: 'invalid_request',
  code: 'output_invalid',
  message: 'The agent ended the turn without an answer that fits the schema. See outputIssues.',
  recovery: { kind: 'none' },
};

/** Asks for JSON, reads it from the agent's final message, and asks again while it does not fit. */
export class CheckedOutput implements TurnStep {
  readonly #schema: OutputSchema;
  readonly #warn: Warn;
  #retriesLeft: number;
  #message = '';
  #messageItemId: string | undefined;
  #toolCameAfter = false;
  #verdict: Verdict | undefined;

  /** Throws `invalid_options` for a schema that cannot be enforced. */
  constructor(schema: object, warn: Warn, retries = DEFAULT_RETRIES) {
    this.#schema = compileOutputSchema(schema);
    this.#retriesLeft = retries;
    this.#warn = warn;
  }

  /** What to add to the prompt. */
  request(): AgentInputPart {
    const { jsonSchema } = this.#schema;
    if (!jsonSchema)
      this.#warn(
        'output_schema_hidden',
        'The output schema gives no JSON Schema to show the model. Describe the answer in your prompt.',
      );
    const shape = jsonSchema ? `It must fit this JSON Schema:\n${JSON.stringify(jsonSchema)}` : '';
    return {
      type: 'text',
      text: `\n\nWhen you are done, end your last message with your answer as one JSON value. ${shape}`,
    };
  }

  observe(event: AgentEvent): void {
    if (event.type === 'item.started' && !event.payload.parentItemId)
      this.#toolCameAfter ||= !['assistant_message', 'reasoning'].includes(event.payload.itemKind);
    if (!isAnswerText(event)) return;
    const { payload } = event;
    if (payload.itemId !== this.#messageItemId) {
      if (payload.delta.trim() === '') return;
      this.#message = '';
      this.#messageItemId = payload.itemId;
    }
    this.#toolCameAfter = false;
    if (this.#message.length <= MAX_MESSAGE_LENGTH) this.#message += payload.delta;
  }

  async review(completion: AgentTurnCompletion): Promise<Review> {
    const message = this.#message;
    this.#message = '';
    if (completion.outcome !== 'completed') return { ending: completion };
    const refused = completion.reason === 'refusal';
    if (refused) this.#verdict = { issues: ['The agent refused to answer.'] };
    else if (completion.reason === 'max_tokens' || completion.reason === 'max_turn_requests') this.#verdict = CUT_OFF;
    else this.#verdict = await this.#judge(message);
    if ('value' in this.#verdict) return { ending: completion };

    const ending: AgentTurnCompletion = { ...completion, outcome: 'failed', error: INVALID };
    if (refused || completion.cancelRequested || this.#retriesLeft-- <= 0) return { ending };
    const issues = this.#verdict.issues.map((issue) => `- ${issue}`).join('\n');
    const text = `Your answer does not fit what was asked for:\n${issues}\n\nDo no more work. Reply with only the corrected JSON.`;
    return { ending, prompt: [{ type: 'text', text }] };
  }

  report(completion?: AgentTurnCompletion): object | undefined {
    if (!this.#verdict || 'issues' in this.#verdict) return this.#verdict && { outputIssues: this.#verdict.issues };
    // A later step may have turned the answer down.
    return completion?.outcome === 'completed' ? { output: this.#verdict.value } : undefined;
  }

  async #judge(message: string): Promise<Verdict> {
    if (message.length > MAX_MESSAGE_LENGTH)
      return { issues: [`The message has more than ${MAX_MESSAGE_LENGTH} characters.`] };
    let problem: { length: number; verdict: Verdict } | undefined;
    for (const candidate of likeliestFirst(findJson(message))) {
      const { length } = candidate.json;
      const verdict = await this.#schema.check(candidate.json);
      if ('value' in verdict) {
        if (this.#toolCameAfter && !endsMessage(candidate)) return NOT_FINAL;
        const isInDoubt = isSuperseded(candidate) || (await this.#hasAnswerIn(candidate.after));
        return isInDoubt ? (problem?.verdict ?? AMBIGUOUS) : verdict;
      }
      // The longest one is the likeliest to have been meant as the answer.
      if (length > (problem?.length ?? 0)) problem = { length, verdict };
    }
    return problem?.verdict ?? { issues: ['The message has no JSON.'] };
  }

  async #hasAnswerIn(text: string): Promise<boolean> {
    const candidates = findJson(text).filter((one) => !looksLikeProse(one));
    const verdicts = await Promise.all(candidates.map(({ json }) => this.#schema.check(json)));
    return verdicts.some((verdict) => 'value' in verdict);
  }
}

function likeliestFirst(candidates: readonly Candidate[]): readonly Candidate[] {
  if (candidates.every(looksLikeProse)) return candidates;
  const inSentences = candidates.filter((one) => !one.standsAlone && !looksLikeProse(one));
  return [...candidates.filter((one) => one.standsAlone), ...inSentences];
}

/** Some agents close a turn with a tool of their own, so a value given as we asked for it still counts then. */
function endsMessage({ standsAlone, after }: Candidate): boolean {
  return standsAlone && ['', '```'].includes(after.trim());
}

/** A draft or a quotation that fits must not stand in for a later answer. */
function isSuperseded({ json, after, standsAlone }: Candidate): boolean {
  const value: unknown = JSON.parse(json);
  const isAside = (later: Candidate): boolean => standsAlone && looksLikeProse(later) && /\p{L}/u.test(later.after);
  if (Array.isArray(value)) return findJson(after).some((later) => later.json.startsWith('[') && !isAside(later));
  const laterKeys = new Set(
    Array.from(after.matchAll(/(?<=[{,]\s{0,64})["']?([^"'\s{},:]{1,128})["']?\s{0,8}:/g), ([, key]) => key),
  );
  return isRecord(value) && Object.keys(value).some((key) => laterKeys.has(key));
}
