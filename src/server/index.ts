export type { Backend, Inspection, SessionPlan, SessionRequest, Warn } from './backend.js';
export { serve } from './server.js';
