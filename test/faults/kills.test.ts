import { test } from 'vitest';
import { checkKill } from './kill';

// `npm run soak` goes through every moment, many times.
test.each(['session/new', 'streaming', 'closing'])(
  'an agent killed at "%s" is reported, and leaves nothing',
  (moment) => checkKill(moment, 'SIGKILL', 5),
);
