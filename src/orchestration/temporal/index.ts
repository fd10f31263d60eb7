export { createTemporalExecutor, type TemporalExecutorOptions } from './executor.js';
export { createTemporalWorkerOptions, type FleetWorkerOptions, type TemporalWorkerOptions } from './worker-options.js';
