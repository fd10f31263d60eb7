export type { Answer, Approval, Entry, Failure, LiveState, PromptEnding, PromptInfo, Settlement } from './entries.js';
export { LiveSession } from './live-session.js';
export type { Gap, LogBounds } from './log.js';
export type { LiveOptions, LivePrompt, LivePromptOptions, Opening } from './options.js';
export { Spending } from './spending.js';
