/** Some agents refuse to work as root, and Codex's own sandbox cannot start under it. */
const ORDINARY_ID = 1000;

export interface Identity {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
}

export function identityInside(env: Readonly<Record<string, string>>): Identity {
  const uid = process.getuid?.();
  const name = uid && /^[\w.-]+$/.test(env.USER ?? '') ? String(env.USER) : 'agent';
  return uid ? { name, uid, gid: process.getgid?.() ?? uid } : { name, uid: ORDINARY_ID, gid: ORDINARY_ID };
}

/** Programs look their user up here. The system's own list may lack that user, or give another HOME. */
export function passwdFile({ name, uid, gid }: Identity, home: string): string {
  const lines = [
    'root:x:0:0::/root:/bin/sh',
    `${name}:x:${uid}:${gid}::${/[:\n]/.test(home) ? '/tmp' : home}:/bin/sh`,
    'nobody:x:65534:65534::/:/bin/false',
  ];
  return `${lines.join('\n')}\n`;
}
