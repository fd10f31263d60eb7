import type { Recipe } from '../recipe.js';
import { claude } from './claude.js';
import { cline } from './cline.js';
import { codex } from './codex.js';
import { copilot } from './copilot.js';
import { gemini } from './gemini.js';
import { grok } from './grok.js';
import { kilo } from './kilo.js';
import { kimi } from './kimi.js';
import { opencode } from './opencode.js';
import { pi } from './pi.js';
import { qwen } from './qwen.js';

const all = { claude, codex, gemini, opencode, qwen, pi, copilot, kilo, cline, kimi, grok };
export type AgentName = keyof typeof all;
export const recipes: Record<AgentName, Recipe> = all;
