/** Set by `npm run test:agents -- --short`, which CI uses. */
export const isShortRun = process.env.ACP_HOST_SHORT_RUN === '1';
