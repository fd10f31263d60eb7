import type { AskingRules } from '../../agents/known-agent.js';
import type { AcpOpenedSession } from '../../provider/dialect.js';
import { compareVersions } from '../../support/versions.js';

/** Another program's version says nothing about the agent that it is `like`, so it is never compared. */
export function judgeVersion(
  { oldestVersion, reportedNames }: AskingRules,
  { reportedName, version }: AcpOpenedSession['agent'],
): 'trusted' | 'too_old' | 'unreadable' | 'another_program' {
  if (reportedNames && reportedName !== undefined && !reportedNames.includes(reportedName)) return 'another_program';
  if (oldestVersion === undefined) return 'trusted';
  const number = /^v?(\d+(\.\d+)+(-[\w.-]+)?)/.exec(version ?? '')?.[1];
  if (number === undefined) return 'unreadable';
  return compareVersions(number, oldestVersion) < 0 ? 'too_old' : 'trusted';
}
