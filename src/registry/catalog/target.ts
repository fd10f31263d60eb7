const SYSTEMS: Readonly<Record<string, string>> = { win32: 'windows' };
const PROCESSORS: Readonly<Record<string, string>> = { x64: 'x86_64', arm64: 'aarch64' };

/** This machine's platform as a catalog names it, such as `linux-x86_64` or `darwin-aarch64`. */
export function currentAcpTarget(): string {
  return `${SYSTEMS[process.platform] ?? process.platform}-${PROCESSORS[process.arch] ?? process.arch}`;
}
