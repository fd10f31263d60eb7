// Applies a copy, and kills itself at the given step that changes the disk.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { WayBack } from '../../src/workspace/way-back/way-back.js';

const [layout, step] = process.argv.slice(2);
let left = Number(step);
const watched = [
  [fs, ['renameSync', 'rename', 'mkdirSync', 'rmdirSync', 'fchmodSync']],
  [fs.promises, ['rm', 'mkdir']],
] as const;
for (const [module, names] of watched) {
  for (const name of names) {
    const real = module[name];
    module[name] = (...args) => {
      if (left-- === 0) process.kill(process.pid, 'SIGKILL');
      return real(...args);
    };
  }
}
syncBuiltinESMExports();
void WayBack.open(JSON.parse(layout), { writableRoots: [], warn() {} }).then((way) => way.apply());
