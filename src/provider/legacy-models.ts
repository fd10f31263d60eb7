import * as z from 'zod';
import type { AcpDialectSetting } from './dialect.js';

const modelsSchema = z.object({ currentModelId: z.string(), availableModels: z.array(z.unknown()) });
const modelSchema = z.object({
  modelId: z.string(),
  name: z.string().catch(''),
  description: z.string().catch(''),
});

/** Reads `models`, from a draft of ACP that was never made stable. Several agents offer their models only so. */
export function legacyModelSetting({ models }: { readonly models?: unknown }): AcpDialectSetting[] {
  const { data } = models === undefined ? {} : modelsSchema.safeParse(models);
  if (!data) return [];

  const currentValue = data.currentModelId;
  const options = data.availableModels
    .flatMap((entry) => modelSchema.safeParse(entry).data ?? [])
    .map(({ modelId, name, description }) => ({
      value: modelId,
      name: name || modelId,
      ...(description && { description }),
    }));
  // A model from the user's settings need not be in the list.
  if (!options.some(({ value }) => value === currentValue)) options.push({ value: currentValue, name: currentValue });

  const request = { method: 'session/set_model', parameter: 'modelId' };
  return [{ id: 'model', name: 'Model', category: 'model', currentValue, options, ...request }];
}
