import { readlinkSync, symlinkSync } from 'node:fs';
import { dirname, isAbsolute, relative, resolve } from 'node:path';
import { isWithin } from '../../sandbox/files/mounts.js';
import { realLocation, unnormalizedJoin } from '../../support/paths.js';
import type { Entry, Survey } from './survey.js';

/** A link that led into the original leads into the copy. Any other leads where it did. */
export async function copyLink({ from, to }: Entry, survey: Survey): Promise<void> {
  const target = readlinkSync(from, 'buffer');
  symlinkSync((await newTargetOf(`${target}`, dirname(`${from}`), dirname(`${to}`), survey)) ?? target, to);
}

async function newTargetOf(target: string, from: string, to: string, survey: Survey): Promise<string | undefined> {
  const { root } = survey;
  const climb = /^(\.\.?(\/+|$))*/.exec(target)?.[0] ?? '';
  const goesOnlyDown = !target.slice(climb.length).split('/').includes('..');
  // Any link that it passes on the way is corrected too.
  if (!isAbsolute(target) && goesOnlyDown && isWithin(root.from, resolve(from, climb))) return undefined;
  const named = resolve(from, target);
  const landing = await realLocation(unnormalizedJoin(from, target)).catch(() => named);
  const place = (goesOnlyDown ? survey.placeOf(named) : undefined) ?? survey.placeOf(landing);
  if (place) return relative(to, place) || '.';
  // A link to a folder above the original is a way into it too.
  if (isWithin(landing, root.from)) return relative(to, dirname(root.to));
  return isAbsolute(target) && !isWithin(root.from, named) ? undefined : landing;
}
