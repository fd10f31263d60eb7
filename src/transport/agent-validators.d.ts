// The module itself is written at build time by scripts/build/validators.js. No client loads it.
import type { MessageSchema, Validator } from './validators.js';

/** What an agent may receive, by method. */
export declare const requests: ReadonlyMap<string, MessageSchema>;
export declare const notifications: ReadonlyMap<string, MessageSchema>;
export declare const results: ReadonlyMap<string, MessageSchema>;

export declare const fieldChecks: Readonly<Record<string, Validator>>;
export declare const definitionsJson: string;
