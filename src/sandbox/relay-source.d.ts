/** relay.ts and all that it imports, as one script. scripts/build/bundles.js writes it. */
export declare const source: string;
