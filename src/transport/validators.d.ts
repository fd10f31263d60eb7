// The module itself is written at build time by scripts/build/validators.js.

export interface Validator {
  (value: unknown): boolean;
  errors?: readonly { instancePath: string; message?: string }[] | null;
}

export interface MessageSchema {
  readonly definition: string;
  readonly validate: Validator;
}

/** What a client may receive, by method. */
export declare const requests: ReadonlyMap<string, MessageSchema>;
export declare const notifications: ReadonlyMap<string, MessageSchema>;
export declare const results: ReadonlyMap<string, MessageSchema>;

export declare const updateKinds: ReadonlySet<string>;
/** Validators of single marked fields, by the name in their `x-check` or `x-item-check`. */
export declare const fieldChecks: Readonly<Record<string, Validator>>;
/** The schema's definitions, left as text because only a repair reads them. */
export declare const definitionsJson: string;
