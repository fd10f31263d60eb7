// Archives are built byte by byte, because no ordinary tool will write the bad ones.
import { crc32, deflateRawSync, gzipSync } from 'node:zlib';
import { Header } from 'tar';

export const PROGRAM = '#!/bin/sh\necho "hello $* $GREETING"\n';

/** An entry is `{ path, content?, mode?, link?, type? }`; `link` makes it a symbolic link. */
export function tar(entries) {
  const blocks = entries.flatMap(({ path, content = '', mode = 0o644, link, type }) => {
    const body = Buffer.from(content);
    const kind = type ?? (link ? 'SymbolicLink' : path.endsWith('/') ? 'Directory' : 'File');
    const header = new Header({ path, mode, size: body.length, type: kind, linkpath: link, mtime: new Date(0) });
    header.encode();
    return [header.block, body, Buffer.alloc(-body.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export const tarGz = (entries) => gzipSync(tar(entries));

/** Takes the same entries. `crc` and `size` put false values in the headers. */
export function zip(entries) {
  const files = [];
  const directory = [];
  let offset = 0;
  for (const { path, content = '', mode = 0o644, link, crc, size } of entries) {
    const name = Buffer.from(path);
    const body = Buffer.from(link ?? content);
    const packed = deflateRawSync(body);
    const shared = Buffer.concat([
      u16(20, 0, 8, 0, 33),
      u32(crc ?? crc32(body), packed.length, size ?? body.length),
      u16(name.length, 0),
    ]);
    const attributes = ((link ? 0o120000 : 0o100000) | mode) * 0x10000;
    const file = Buffer.concat([u32(0x04034b50), shared, name, packed]);
    directory.push(Buffer.concat([u32(0x02014b50), u16(0x314), shared, u16(0, 0, 0), u32(attributes, offset), name]));
    files.push(file);
    offset += file.length;
  }
  const listing = Buffer.concat(directory);
  const end = [u32(0x06054b50), u16(0, 0, entries.length, entries.length), u32(listing.length, offset), u16(0)];
  return Buffer.concat([...files, listing, ...end]);
}

const u16 = (...values) => Buffer.from(Uint16Array.from(values).buffer);
const u32 = (...values) => Buffer.from(Uint32Array.from(values).buffer);
