/** copier.ts as one script. scripts/build/bundles.js writes it. */
export declare const source: string;
