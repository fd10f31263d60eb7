// scripts/generate-bundles.js converts these packages to ESM, so that they also load in a host's ESM bundle.
export { HttpsProxyAgent } from 'https-proxy-agent';
export { RequestError, Server } from 'proxy-chain';
export { SocksProxyAgent } from 'socks-proxy-agent';
