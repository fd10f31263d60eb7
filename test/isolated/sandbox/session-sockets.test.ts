import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { backgroundUser } from '../../cli/background-user.js';
import { agentFlags, machine } from '../../cli/command.js';
import { createLab } from './lab.js';

/** A shell line that prints whether an owner greets it. */
const knock = (socket: string) =>
  `${process.execPath} -e 'require("net").connect("${socket}").on("data", () => { console.log("greeted"); process.exit() }).on("error", () => console.log("shut"))'`;

test("no sandbox reaches an owner's socket, whatever it is shown and whatever its variables are", async () => {
  const user = backgroundUser();
  // A sandbox refuses to show /tmp while HOME is in it.
  const root = mkdtempSync('/var/tmp/acp-host-test-');
  onTestFinished(() => rmSync(root, { recursive: true }));
  const [home, temporary, link] = ['home', 'tmp', 'link'].map((name) => join(root, name));
  for (const folder of [home, temporary]) mkdirSync(folder);
  symlinkSync('/tmp', link);
  const other = machine({
    HOME: home,
    TMPDIR: temporary,
    XDG_RUNTIME_DIR: temporary,
    XDG_STATE_HOME: join(home, 'state'),
  });
  const agent = [...agentFlags(createLab().agent), '-p', 'all'];
  const attempt = (path: string, ...flags: string[]) => other.run(['run', ...agent, ...flags, knock(path)]);
  async function answer(path: string, ...flags: string[]) {
    const { status, stdout, stderr } = await attempt(path, ...flags);
    expect(status, stderr).toBe(0);
    return JSON.parse(stdout).output;
  }

  // This sandbox is there before the owner, so no search could have found the socket.
  const waiting = `touch begun; until test -s path; do sleep 0.05; done; ${knock("'$(cat path)'")}`;
  const early = other.run(['run', ...agent, '--allow-read', '/tmp', waiting]);
  await expect.poll(() => existsSync(join(other.cwd, 'begun'))).toBe(true);
  await user.send('--background', 'say hi');
  const { socket } = user.owner();
  writeFileSync(join(other.cwd, 'path'), socket);
  expect(JSON.parse((await early).stdout).output).toBe('shut');

  expect(await answer(socket)).toBe('greeted');
  expect(await answer(socket.replace('/tmp', link), '--allow-read', link)).toBe('shut');
  const refusals = [
    ['--allow-read', socket],
    ['--sandbox', '--add-dir', dirname(socket)],
    ['--sandbox', '--cwd', dirname(socket)],
  ];
  for (const flags of refusals)
    expect(await attempt(socket, ...flags)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no sandbox may see'),
    });
}, 90_000);
