import { join } from 'node:path';
import envPaths from 'env-paths';

export function defaultFolders(): { readonly store: string; readonly catalogs: string } {
  const { data, cache } = envPaths('acp-host', { suffix: '' });
  return { store: join(data, 'agents'), catalogs: join(cache, 'catalogs') };
}
