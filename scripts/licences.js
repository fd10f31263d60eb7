import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';

/** The licence of every package that went into a bundle, as comments that a host's bundler keeps. */
export function licencesOf(inputs, root) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const comments = [...folders].map((folder) => {
    const read = (file) => readFileSync(resolve(root, folder, file), 'utf8');
    const { name, version } = JSON.parse(read('package.json'));
    const files = readdirSync(resolve(root, folder)).filter((file) => /^licen[cs]e/i.test(file));
    if (files.length === 0) throw new Error(`${name} has no licence file to ship with its code.`);
    return `/*! ${name} ${version}\n\n${files.map(read).join('\n')}*/`;
  });
  return comments.join('\n');
}
