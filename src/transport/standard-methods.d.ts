// The module itself is written at build time by scripts/build/validators.js.

/** Every method that has a validator. It stands apart so that checking options does not load the validators. */
export declare const standardMethods: ReadonlySet<string>;
