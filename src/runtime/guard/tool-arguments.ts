import { invalidOptions, messageOf } from '../../support/errors.js';
import { compileJsonSchema } from '../../support/json-schema.js';
import { describeIssues } from '../../support/options.js';
import type { AgentHostTool } from '../host-binding.js';

/** Makes the check of a tool's arguments, which are given as JSON. It returns what is wrong, if anything. */
export function compileArgumentCheck({ name, inputSchema }: AgentHostTool): (json: string) => string | undefined {
  try {
    const check = compileJsonSchema(inputSchema);
    return (json) => {
      const issues = check(json).map(({ location, message }) => ({ path: location ? [location] : [], message }));
      return issues.length > 0 ? describeIssues(issues) : undefined;
    };
  } catch (error) {
    throw invalidOptions(`The input schema of the tool "${name}" cannot be enforced: ${messageOf(error)}`);
  }
}
