import type { Place } from '../recipe.js';

export const KEY = 'dummy-model-key';
export const hooks = (event: string, script: string) => ({
  hooks: { [event]: [{ hooks: [{ type: 'command', command: `sh ${script}` }] }] },
});
export const options = (choices: string[]) => choices.map((label) => ({ label, description: label }));
export const todos = (entries: string[]) => entries.map((content, id) => ({ id: `${id}`, content, status: 'pending' }));
export const task = (prompt: string, subagent_type: string) => ({ description: 'A task', prompt, subagent_type });
export const questions = (question: string, choices: string[]) => ({
  questions: [{ question, header: 'Choice', multiSelect: false, options: options(choices) }],
});

export const words = (text: string) => text.trim().split(/\s+/);
export const schedule = () => ({ cron: '7 3 1 1 *', prompt: 'Hello', durable: true });
export const cell = ({ cwd }: Place) => ({ notebook_path: `${cwd}/book.ipynb`, cell_id: 'a', new_source: '2' });
export const replacement = ({ cwd }: Place) => ({
  file_path: `${cwd}/notes.txt`,
  old_string: 'kettle',
  new_string: 'oven',
});
