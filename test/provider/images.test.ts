import { expect, test } from 'vitest';
import { openScripted, runTurn, startTurn } from './host.js';
import { methodsOf } from './puppet.js';

const SEES = { initialize: { agentCapabilities: { promptCapabilities: { image: true } } } };

/** Headers of 3×2 pixels. No pixel is ever decoded, so none follows. */
const HEADERS = {
  'image/png': '89504e470d0a1a0a 0000000d 49484452 00000003 00000002 0802000000',
  'image/jpeg': 'ffd8 ffe0 0010 4a46494600 0101 00 0001 0001 0000 ffc0 0011 08 0002 0003 03 011100 021100 031100',
  'image/webp': '52494646 38000000 57454250 56503858 0a000000 00000000 020000 010000',
  'image/gif': '474946383961 0300 0200',
};

function image({ as = 'image/png', bytes = 64, ...declared } = {}) {
  const content = Buffer.alloc(bytes);
  content.write(HEADERS[as].replaceAll(' ', ''), 'hex');
  const facts = { mediaType: as, byteSize: bytes, widthPixels: 3, heightPixels: 2 };
  return { type: 'image', source: { type: 'base64', data: content.toString('base64'), ...facts, ...declared } };
}

function elsewhere(place) {
  const { data: _data, ...facts } = image().source;
  return { type: 'image', source: { ...facts, ...place } };
}

const refusal = (part) =>
  expect.objectContaining({ code: 'input_capability_mismatch', message: expect.stringContaining(part) });

test('PNG, JPEG and WebP reach the agent unchanged, in their place among the text', async () => {
  const { agent, session } = await openScripted(SEES);
  const images = ['image/png', 'image/jpeg', 'image/webp'].map((as) => image({ as }));
  const text = { type: 'text', text: 'Compare.' };
  await runTurn(session, undefined, { parts: images.toSpliced(1, 0, text) });
  const blocks = images.map(({ source }) => ({ type: 'image', mimeType: source.mediaType, data: source.data }));

  expect((await agent.waitFor('session/prompt')).params.prompt).toEqual(blocks.toSpliced(1, 0, text));
});

test.each([
  ['sixteen images', Array(16).fill(image())],
  ['two images of 375,000 bytes', Array(2).fill(image({ bytes: 375_000 }))],
])('%s fit, with no text', async (_what, parts) => {
  const { session } = await openScripted(SEES);
  expect((await runTurn(session, undefined, { parts })).completion.outcome).toBe('completed');
});

test('an agent that does not advertise images gets none', async () => {
  const { session } = await openScripted({});
  expect(() => startTurn(session, { parts: [image()] })).toThrow(refusal('does not take images'));
});

test.each([
  ['a GIF', [image({ as: 'image/gif' })], 'must be one of'],
  ['a JPEG that is declared a PNG', [image({ as: 'image/jpeg', mediaType: 'image/png' })], 'header says otherwise'],
  ['bytes that are no image', [image({ data: 'AAAA', byteSize: 3 })], 'header says otherwise'],
  ['a wrong width', [image({ widthPixels: 4 })], 'has 3×2'],
  ['too many pixels', [image({ widthPixels: 20_000, heightPixels: 20_000 })], 'too large'],
  ['a wrong size', [image({ byteSize: 63 })], 'has 64'],
  ['a data URL', [image({ data: `data:image/png;base64,${image().source.data}` })], 'base64'],
  ['a URL', [elsewhere({ type: 'url', url: 'https://images.invalid/a.png' })], 'must come as: base64'],
  ['a local file', [elsewhere({ type: 'local_file', path: '/project/a.png', sha256: '0' })], 'must come as: base64'],
  ['a seventeenth image', Array(17).fill(image()), 'at most 16'],
  ['one byte too many', [image({ bytes: 375_001 })], 'limits.maxImageBytes'],
  ['too many bytes together', Array(3).fill(image({ bytes: 250_001 })), 'limits.maxTotalImageBytes'],
  [
    'too much beside the text',
    [image({ bytes: 375_000 }), { type: 'text', text: 'é'.repeat(300_000) }],
    'limits.maxTurnBytes',
  ],
])('%s is refused before anything is sent, and the session goes on', async (_what, parts, reason) => {
  const { agent, session } = await openScripted(SEES);

  expect(() => startTurn(session, { parts })).toThrow(refusal(reason));
  await runTurn(session);
  expect(methodsOf(agent)).toEqual(['initialize', 'session/new', 'session/prompt']);
});

test('raised limits make room for a real screenshot', async () => {
  const limits = { maxImageBytes: 2e6, maxTotalImageBytes: 2e6, maxTurnBytes: 3e6 };
  const { session } = await openScripted(SEES, { limits });
  expect((await runTurn(session, undefined, { parts: [image({ bytes: 2e6 })] })).completion.outcome).toBe('completed');
});
