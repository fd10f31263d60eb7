import type { ClientCapabilities, ElicitationSchema, InitializeRequest } from '@agentclientprotocol/sdk';
import type { AcpFormAnswer, AcpHostFacilities } from '../provider/index.js';
import type { AgentSide } from '../transport/agent-side.js';

/** What a question belongs to. Until the editor knows a session, it is the request that opens it. */
export type Scope = { readonly sessionId: string } | { readonly requestId: string | number };

/** The client at the other end, and what it has offered. */
export class Editor {
  readonly connection: AgentSide;
  readonly capabilities: ClientCapabilities;
  readonly isAcpHost: boolean;
  readonly takesNotices: boolean;
  readonly takesBooleans: boolean;
  readonly showsTerminals: boolean;

  constructor(connection: AgentSide, { clientCapabilities: capabilities = {}, clientInfo }: InitializeRequest) {
    this.connection = connection;
    this.capabilities = capabilities;
    this.isAcpHost = clientInfo?.name === 'acp-host';
    this.takesNotices = Boolean(capabilities.session?.notices);
    this.takesBooleans = Boolean(capabilities.session?.configOptions?.boolean);
    this.showsTerminals = capabilities._meta?.terminal_output === true;
  }

  /** Forms and links. The person answers these, so a confined agent gets them too. */
  questions(scope: () => Scope): AcpHostFacilities {
    const { connection, capabilities } = this;
    const form: AcpHostFacilities['form'] = async ({ message, requestedSchema, signal }) => {
      const question = { ...scope(), mode: 'form', message, requestedSchema: withoutMeta(requestedSchema) } as const;
      const answer = await connection.request('elicitation/create', question, signal);
      const action = knownAction(answer.action);
      return (
        action === 'accept' ? { action, content: Reflect.get(answer, 'content') ?? undefined } : { action }
      ) as AcpFormAnswer;
    };
    const url: AcpHostFacilities['url'] = ({ message, url, signal }) => {
      // Two agents may choose the same ID.
      const elicitationId = crypto.randomUUID();
      const question = { ...scope(), mode: 'url', message, url: new URL(url).href, elicitationId } as const;
      return {
        decision: connection.request('elicitation/create', question, signal).then(({ action }) => knownAction(action)),
        complete: () => connection.notify('elicitation/complete', { elicitationId }),
        release() {},
      };
    };
    return { ...(capabilities.elicitation?.form && { form }), ...(capabilities.elicitation?.url && { url }) };
  }

  /** The editor's own files, with what is not yet saved. */
  files(sessionId: string): AcpHostFacilities {
    const { connection } = this;
    const readTextFile: AcpHostFacilities['readTextFile'] = async ({ path, line, limit, signal }) =>
      (await connection.request('fs/read_text_file', { sessionId, path, line, limit }, signal)).content;
    const writeTextFile: AcpHostFacilities['writeTextFile'] = async ({ path, content, signal }) => {
      await connection.request('fs/write_text_file', { sessionId, path, content }, signal);
    };
    return this.offeredOf({ readTextFile, writeTextFile });
  }

  /** Keeps the file calls that the editor has offered. */
  offeredOf({ readTextFile, writeTextFile }: AcpHostFacilities): AcpHostFacilities {
    const { fs } = this.capabilities;
    return { ...(fs?.readTextFile && { readTextFile }), ...(fs?.writeTextFile && { writeTextFile }) };
  }
}

function knownAction(action: string): 'accept' | 'decline' | 'cancel' {
  return action === 'accept' || action === 'decline' ? action : 'cancel';
}

function withoutMeta(schema: ElicitationSchema): ElicitationSchema {
  return JSON.parse(JSON.stringify(schema, (key, value) => (key === '_meta' ? undefined : value)));
}
