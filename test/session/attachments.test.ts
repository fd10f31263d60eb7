import { execFileSync } from 'node:child_process';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { ONE_PIXEL_PNG, open, writeFiles } from './helpers.js';

const BINARY = Uint8Array.of(0, 1, 255);
const MIB = 2 ** 20;

async function openWith(promptCapabilities: object, options = {}) {
  const opened = await open({ initialize: { agentCapabilities: { promptCapabilities } } }, options);
  const { session, cwd, sent } = opened;
  writeFiles(cwd, { 'src/a #1.ts': '\uFEFFconst é = 1;\n', empty: '', 'blob.bin': BINARY, picture: ONE_PIXEL_PNG });
  async function send(attachments: unknown[], text = 'Look') {
    await session.prompt(text, { attachments }).result;
    return sent.findLast(({ method }) => method === 'session/prompt').params.prompt;
  }
  return { ...opened, send, uri: (name: string) => pathToFileURL(join(cwd, name)).href };
}

test('text is embedded, an image is an image, and other data is linked', async () => {
  const { session, send, uri } = await openWith({ embeddedContext: true, image: true }, { transcript: true });
  const inMemory = [
    { name: '../my notes', data: Buffer.from('Notes') },
    { name: 'shot', data: ONE_PIXEL_PNG },
  ];
  const image = { type: 'image', mimeType: 'image/png', data: ONE_PIXEL_PNG.toString('base64') };

  expect(session.agent.features.attachments).toBe('embedded');
  expect(await send(['src/a #1.ts', 'empty', 'blob.bin', 'picture', ...inMemory])).toMatchObject([
    { type: 'text', text: 'Look' },
    { type: 'resource', resource: { uri: uri('src/a #1.ts'), text: 'const é = 1;\n' } },
    { type: 'resource', resource: { text: '' } },
    { type: 'resource_link', uri: uri('blob.bin'), name: 'blob.bin' },
    image,
    { type: 'resource', resource: { uri: 'attachment:///..%2Fmy%20notes', text: 'Notes' } },
    image,
  ]);
  expect(JSON.stringify(session.transcript)).toContain(uri('blob.bin'));
});

test('an agent that embeds nothing gets a link, or the text itself if there is no file', async () => {
  const { session, send, uri } = await openWith({});
  expect(session.agent.features.attachments).toBe('linked');
  expect(await send(['src/a #1.ts', { name: 'notes', data: Buffer.from('Notes') }], '')).toEqual([
    { type: 'resource_link', uri: uri('src/a #1.ts'), name: 'src/a #1.ts' },
    { type: 'text', text: '\n<attachment name="notes">\nNotes\n</attachment>\n' },
  ]);
});

test('Gemini, which drops an image beside a file, then gets its files as plain text', async () => {
  const { send, cwd } = await openWith({ embeddedContext: true, image: true }, { like: 'gemini', permissions: 'all' });
  expect(await send(['src/a #1.ts'])).toMatchObject([{}, { type: 'resource' }]);
  expect(await send(['src/a #1.ts', 'blob.bin', 'picture'], '')).toMatchObject([
    { type: 'text', text: expect.stringContaining('const é = 1;') },
    { type: 'text', text: expect.stringContaining(join(cwd, 'blob.bin')) },
    { type: 'image' },
  ]);
});

test('a bad attachment fails before anything is sent, and the session stays usable', async () => {
  const { cwd, send, methods } = await openWith({ embeddedContext: true }, { limits: { maxTurnBytes: 1000 } });
  writeFiles(cwd, { full: '', over: '', long: 'a'.repeat(1000) });
  truncateSync(join(cwd, 'full'), 10 * MIB);
  truncateSync(join(cwd, 'over'), 10 * MIB + 1);
  execFileSync('mkfifo', [join(cwd, 'pipe')]);
  const cases = [
    [['empty', 'missing'], 'attachment_unusable', /missing.*no such file/],
    [['src'], 'attachment_unusable', /not a regular file/],
    [['pipe'], 'attachment_unusable', /not a regular file/],
    [['over'], 'attachment_unusable', /larger than 10 MiB/],
    [['full', 'full', 'blob.bin'], 'attachment_unusable', /together/],
    [[{ name: 'x.pdf', data: BINARY }], 'attachment_unusable', /x\.pdf.*neither/],
    [['picture'], 'feature_unsupported', /"agent" cannot take images/],
    [['long'], 'input_capability_mismatch', /maxTurnBytes/],
    [[{ path: 'empty' }], 'invalid_options', /attachments/],
    [Array(65).fill('empty'), 'invalid_options', /64/],
  ] as const;
  for (const [attachments, code, message] of cases)
    await expect(send([...attachments])).rejects.toMatchObject({ code, message: expect.stringMatching(message) });

  expect(methods()).not.toContain('session/prompt');
  expect(await send(['full'])).toHaveLength(2);
});
