import { testAgent } from './scenarios/index.js';

testAgent('grok');
