export { emptyTranscript } from './empty.js';
export { endTurnAsUnknown, reduceTranscript } from './reduce.js';
export type { Transcript, TranscriptEntry } from './types.js';
