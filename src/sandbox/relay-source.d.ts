/** relay.ts and all that it imports, as one ES module. scripts/generate-bundles.js writes it. */
export declare const source: string;
