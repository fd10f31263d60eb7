export { type DelegationMcpBridge, type DelegationMcpBridgeOptions, startDelegationMcpBridge } from './bridge.js';
