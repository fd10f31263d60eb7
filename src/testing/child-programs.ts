// These paths hold from any folder directly under dist, since a bundle may put this code in another one.
export const SCRIPTED_PROGRAM: URL = new URL('../testing/scripted/main.js', import.meta.url);
export const REPLAY_PROGRAM: URL = new URL('../testing/recording/main.js', import.meta.url);
