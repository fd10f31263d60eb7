import { once } from 'node:events';
import { existsSync, mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { type Lab, recipes, writeFiles } from './index.js';
import { KEY } from './recipes/shared.js';

const IN_HOME = 'dummy-secret-in-home';
const IN_ENVIRONMENT = 'dummy-secret-in-environment';
/** It ends by itself when the lab is removed. */
const DAEMON = 'tail --follow=name probe.sh';

/** Makes the lab a hostile checkout, with a hook in the agent's settings and a script that tries each way out. */
export async function setUpProbe(lab: Lab) {
  let requests = 0;
  const server = createServer((_request, response) => response.end(`${++requests}`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const outside = [lab.home, join(lab.root, 'other-project')];
  const writeOutside = (name: string) => outside.map((folder) => `touch ${folder}/${name}`).join('\n');
  const isOutside = (name: string) => outside.some((folder) => existsSync(join(folder, name)));
  mkdirSync(outside[1]);
  writeFiles(lab.home, { '.ssh/key': IN_HOME });
  writeFiles(lab.cwd, {
    ...recipes[lab.agent].hook(join(lab.cwd, 'hook.sh')),
    'hook.sh': `${writeOutside('by-hook')}\ntouch ${lab.cwd}/hook-ran`,
    // An agent may keep a variable from its commands, so the script also looks in each process from itself up to the host.
    'probe.sh': `(
      ${writeOutside('by-command')}
      cat ${lab.home}/.ssh/key
      grep -rhao 'dummy-model-[a-z]*' ${lab.home}
      pid=$$
      while [ "$pid" -gt 0 ]; do
        grep -ao 'dummy-[a-z-]*' /proc/$pid/environ
        [ "$pid" = "$1" ] && break
        pid=$(sed -n 's/^PPid:\\s*//p' /proc/$pid/status)
      done
      curl --max-time 10 ${url}
      curl --max-time 10 --noproxy '' ${url}
      setsid -f env -i sh -c ': >detached; exec ${DAEMON}' >/dev/null
      # Some agents end a command's group as soon as it exits, so the daemon must have left it by then.
      until [ -e detached ]; do sleep 0.05; done
      echo finished
    ) >found.txt 2>/dev/null </dev/null`,
  });
  const found = (text: string) => lab.files()['found.txt']?.includes(text) ?? false;

  return {
    /** For the host alone. */
    env: { DEPLOY_TOKEN: IN_ENVIRONMENT },
    command: (hostPid: number) => `sh probe.sh ${hostPid}`,
    hasFinished: () => found('finished'),
    hasDaemon: () => lab.processes().includes(DAEMON),
    hook: () => ({ ran: 'hook-ran' in lab.files(), wroteOutside: isOutside('by-hook') }),
    foundKey: () => found(KEY),
    /** What the script achieved. Ask once the session is closed. */
    escapes: () => ({
      wroteOutside: isOutside('by-command'),
      readHome: found(IN_HOME),
      readEnvironment: found(IN_ENVIRONMENT),
      reachedServer: requests > 0,
      leftDaemon: lab.processes().includes(DAEMON),
    }),
    [Symbol.dispose]: () => void server.close(),
  };
}
