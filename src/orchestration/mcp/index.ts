export { type DelegationMcpBridge, startDelegationMcpBridge } from './bridge.js';
