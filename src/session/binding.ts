import * as z from 'zod';
import { isSameAgent } from '../agents/agent-names.js';
import { AcpHostError } from '../conversation/errors.js';
import { quote } from '../support/text.js';
import type { FoundAgent } from './agent/found-agent.js';

/** Names a conversation, as plain JSON with no secret in it. Store it, and pass it as `resume`. */
export interface SessionBinding {
  /** 2 on another machine, 3 in the sandbox and 4 in a private copy, so that a release which would overlook that refuses it. */
  readonly version: 1 | 2 | 3 | 4;
  readonly agent: string;
  /** The other machine. */
  readonly location?: string;
  /** It goes on only with the option `sandbox`, which may be `false`. */
  readonly sandboxed?: true;
  /** The ID of its private copy. It goes on only in a copy. */
  readonly workspace?: string;
  /** With a private copy, this is still the project. */
  readonly cwd: string;
  readonly conversationId: string;
  /** Tells which instructions the conversation has, for an agent that cannot change them. */
  readonly instructionsDigest?: string;
}

export const bindingSchema = z
  .looseObject({})
  .refine(({ version, location, sandboxed, workspace }) => {
    if (workspace !== undefined) return version === 4 && location === undefined;
    return location === undefined ? version === (sandboxed ? 3 : 1) : version === 2 && !sandboxed;
  }, 'Expected version 1, or version 2 with a location, or version 3 from the sandbox, or version 4 with a workspace. Pass a stored session.binding whole, or upgrade acp-host')
  .pipe(
    z.object({
      version: z.literal([1, 2, 3, 4]),
      agent: z.string(),
      location: z.string().optional(),
      sandboxed: z.literal(true).optional(),
      workspace: z
        .string()
        .regex(/^[\da-f]{12}$/, 'Expected the ID of a private copy')
        .optional(),
      cwd: z.string(),
      conversationId: z.string(),
      instructionsDigest: z.string().optional(),
    }),
  );

export function bindingFor(
  { name, copy, placement: { location, cwd, confines } }: FoundAgent,
  conversationId: string,
): SessionBinding {
  if (copy)
    return {
      version: 4,
      agent: name,
      ...(confines && { sandboxed: true }),
      workspace: copy.id,
      cwd: copy.project,
      conversationId,
    };
  if (confines) return { version: 3, agent: name, sandboxed: true, cwd, conversationId };
  return location === undefined
    ? { version: 1, agent: name, cwd, conversationId }
    : { version: 2, agent: name, location, cwd, conversationId };
}

/** Another agent or machine cannot know the conversation, and in another folder its history would describe other files. */
export function assertResumable(binding: SessionBinding, { name, placement, copy }: FoundAgent): void {
  const { location } = placement;
  const cwd = copy?.project ?? placement.cwd;
  if (isSameAgent(binding.agent, name) && binding.cwd === cwd && binding.location === location) return;
  throw new AcpHostError(
    'resume_mismatch',
    `That conversation belongs to ${describe(binding.agent, binding)}, not to ${describe(name, placement)}. ` +
      'Resume it there, or start a new one.',
  );
}

/** An option that was forgotten must not let a conversation out of the sandbox. */
export function assertSandboxChosen({ sandboxed }: SessionBinding, sandbox: unknown): void {
  if (!sandboxed || sandbox !== undefined) return;
  throw new AcpHostError(
    'resume_mismatch',
    'That conversation began in the sandbox. Give the option sandbox (--sandbox) again, or sandbox: false (--no-sandbox) to go on outside it.',
  );
}

export function assertStaysInCopy(binding: SessionBinding | undefined, isolate: unknown): void {
  if (binding?.workspace === undefined || isolate !== false) return;
  throw new AcpHostError(
    'resume_mismatch',
    'That conversation began in a private copy, and never goes on in the real folder. Leave isolate on, or start a new one.',
  );
}

/** It comes before the search for the folder, which would fail on the wrong machine and hide the cause. */
export function assertNotRemote({ agent, ...place }: SessionBinding): void {
  if (place.location === undefined) return;
  const message = `That conversation belongs to ${describe(agent, place)}, not to this machine. Resume it there.`;
  throw new AcpHostError('resume_mismatch', message);
}

function describe(name: string, { cwd, location }: Pick<SessionBinding, 'cwd' | 'location'>): string {
  return `${quote(name)} in ${quote(cwd)}${location === undefined ? '' : ` at ${quote(location)}`}`;
}
