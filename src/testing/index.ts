export type { TestAgentCommand } from './peer/child.js';
export type { TestAgent, TestConnection } from './peer/in-process.js';
export type { WireMessage } from './peer/stdio.js';
export { RecordingError } from './recording/format.js';
export { createRecorder, type Recorder } from './recording/recorder.js';
export { replayAgent, replayAgentCommand } from './recording/replay.js';
export { scriptedAgent, scriptedAgentCommand, serveScriptedAgent } from './scripted/agent.js';
export type { AgentScript, Script, ScriptedCall, ScriptedTurn, Step, TurnScript } from './scripted/types.js';
