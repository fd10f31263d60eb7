import { invalidOptions } from '../support/errors.js';
import { quote } from '../support/text.js';
import type { ContextRoute } from './known-agent.js';

/** Gemini CLI's flag, which Qwen Code has too. Each use adds to the user's own folders. */
export const includeDirectories: ContextRoute<readonly string[]> = {
  needs: ['arguments'],
  apply(folders, { args }) {
    // The flag splits its value at commas and trims the pieces, which would open other folders than those meant.
    const misread = folders.find((folder) => /,|\s$/.test(folder));
    if (misread)
      throw invalidOptions(`This agent cannot take the folder ${quote(misread)}: it has a comma, or ends in a blank.`);
    return { args: [...args, ...folders.map((folder) => `--include-directories=${folder}`)] };
  },
};
