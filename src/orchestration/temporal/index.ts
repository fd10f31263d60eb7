export { createTemporalExecutor } from './executor.js';
export { createTemporalWorkerOptions, type TemporalWorkerOptions } from './worker-options.js';
