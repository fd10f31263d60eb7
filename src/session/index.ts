export { AcpHostError } from '../conversation/errors.js';
export type {
  PermissionContext,
  PermissionDecision,
  PermissionPolicy,
} from '../conversation/policy/permissions.js';
export type { PermissionPreset } from '../conversation/policy/presets.js';
export type { SessionSetting, SettingChoices } from '../conversation/settings.js';
export type { CheckedResult, TurnResult } from '../conversation/turn-result.js';
export { type AgentEvent, isAnswerText } from '../protocol/events.js';
export type { ChangedFile } from '../protocol/items.js';
export type { AgentApprovalRequest } from '../protocol/requests.js';
export { AgentOutcomeUnknownError } from '../runtime/errors.js';
export { checkSandbox } from '../sandbox/check-sandbox.js';
export type { SandboxOptions } from '../sandbox/options.js';
export type {
  CopyProgress,
  IsolateOptions,
  KeptWorkspace,
  ListWorkspacesOptions,
  SnapshotOptions,
  WorkspaceSnapshot,
} from '../workspace/copy/options.js';
export { WorkspaceError } from '../workspace/errors.js';
export type { UndoResult, WorkspaceDiff } from '../workspace/history.js';
export type { ApplyOptions, ApplyResult, CommitOptions, CommitResult } from '../workspace/way-back/options.js';
export { deleteSession, listSessions, type StoredSession, signOut } from './account.js';
export type { AgentInfo } from './agent/agent-info.js';
export type { SessionBinding } from './binding.js';
export type { SessionWorkspace, UndoOptions } from './change-tracking.js';
export type { ExecOptions, ExecResult } from './commands/command-options.js';
export type { Attachment } from './context/attachments.js';
export { type LocalTerminalOptions, localTerminals } from './facilities/local-terminals.js';
export { workspaceFiles } from './facilities/workspace-files.js';
export { listWorkspaces } from './list-workspaces.js';
export { openSession } from './open-session.js';
export type { AgentChoice, AgentOptions, DelegateOptions, OpenSessionOptions, TrackingOptions } from './options.js';
export type { PromptOptions } from './prompt.js';
export { overSsh } from './remote/over-ssh.js';
export type { Via, ViaLaunch, ViaProgram } from './remote/via.js';
export type { Session, Turn } from './session.js';
export { inspectAgent, type SignInOptions, signIn } from './sign-in.js';
export { snapshotWorkspace } from './snapshot-workspace.js';
export { defineTool, type HostTool } from './tools/host-tools.js';
