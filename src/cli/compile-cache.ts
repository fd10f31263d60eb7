import module from 'node:module';
import { join } from 'node:path';
import envPaths from 'env-paths';

/**
 * Lets Node 22.8 and later keep the code that it compiles, so that the next run starts sooner. Its default folder is
 * in /tmp, where another user or an agent could plant code. A sandbox never lets an agent write to this one.
 */
export function keepCompiledCode(): void {
  const { enableCompileCache } = module as { enableCompileCache?: (folder: string) => unknown };
  enableCompileCache?.(join(envPaths('acp-host', { suffix: '' }).cache, 'compiled'));
}
