import * as z from 'zod';
import type { AgentImageCapability } from '../../protocol/capabilities.js';
import { turnIdSchema } from '../../protocol/ids.js';
import { type AgentImageSource, type AgentInputPart, inputPartSchema } from '../../protocol/input.js';
import { parser } from '../../protocol/parse.js';
import { readImageHeader } from '../../support/image-header.js';
import { callback } from '../../support/options.js';
import { formatBytes } from '../../support/text.js';
import type { AgentProviderTurnInput } from '../session-contracts.js';
import { type Rules, violation } from './rules.js';

const DEFAULT_MAX_TURN_BYTES = 2 ** 20;

const parseTurnInput = parser(
  'turn',
  z.strictObject({
    turnId: turnIdSchema,
    interactionMode: z.enum(['default', 'plan']),
    parts: z.array(inputPartSchema).min(1).max(100),
    summary: z.string().optional(),
    deadlineAt: z.iso.datetime({ offset: true }).optional(),
    signal: z.instanceof(AbortSignal).optional(),
    onProviderExecutionStarted: callback<() => void>().optional(),
  }),
);

/** Returns a checked copy, so that the caller cannot change the prompt before it is sent. */
export function checkTurnInput(input: AgentProviderTurnInput, rules: Rules): AgentProviderTurnInput {
  const checked = parseTurnInput(input);
  const { interactionMode, parts } = checked;
  if (!rules.capabilities.turns.interactionModes.includes(interactionMode))
    throw violation(rules, 'input_capability_mismatch', `The interaction mode "${interactionMode}" is not supported.`);
  assertTakesParts(parts, rules);
  return checked;
}

export function assertTakesParts(parts: readonly AgentInputPart[], rules: Pick<Rules, 'capabilities'>): void {
  const problem = findPartsProblem(parts, rules);
  if (problem) throw violation(rules, 'input_capability_mismatch', problem);
}

function findPartsProblem(parts: readonly AgentInputPart[], rules: Pick<Rules, 'capabilities'>): string | undefined {
  const { images: capability, files, maxTurnBytes = DEFAULT_MAX_TURN_BYTES } = rules.capabilities.input;
  const images: AgentImageSource[] = [];
  let turnBytes = 0;
  for (const part of parts) {
    if (part.type === 'content_reference') return 'Content references are not supported. Send the content as text.';
    if (part.type === 'text') {
      const content = part.file?.content;
      if (part.file && !files) return 'Files are not supported. Send the content as text.';
      if (content !== undefined && files !== 'embedded') return 'This agent takes a file only as a link.';
      turnBytes += Buffer.byteLength(part.text) + Buffer.byteLength(content ?? '');
    } else {
      images.push(part.source);
      if (part.source.type === 'base64') turnBytes += part.source.data.length;
    }
  }
  if (turnBytes > maxTurnBytes) return overLimit('The prompt takes', turnBytes, maxTurnBytes, 'maxTurnBytes');
  if (images.length === 0) return undefined;
  if (capability.kind === 'unsupported') return 'This agent does not take images.';
  if (images.length === parts.length && !capability.supportsImageOnly) return 'This agent needs text beside an image.';
  if (images.length > capability.maxImages) return `A prompt takes at most ${capability.maxImages} images.`;
  const imageBytes = images.reduce((sum, { byteSize }) => sum + byteSize, 0);
  return (
    images.map((image) => findImageProblem(image, capability)).find(Boolean) ??
    (imageBytes > capability.maxTotalBytes
      ? overLimit('The images take', imageBytes, capability.maxTotalBytes, 'maxTotalImageBytes')
      : undefined)
  );
}

function findImageProblem(image: AgentImageSource, capability: AgentImageCapability): string | undefined {
  const { mediaType, byteSize, widthPixels, heightPixels } = image;
  if (!capability.sourceKinds.includes(image.type))
    return `An image must come as: ${capability.sourceKinds.join(', ')}.`;
  if (!capability.mediaTypes.includes(mediaType))
    return `An image must be one of: ${capability.mediaTypes.join(', ')}.`;
  if (byteSize > capability.maxBytesPerImage)
    return overLimit('An image takes', byteSize, capability.maxBytesPerImage, 'maxImageBytes');
  if (
    widthPixels > capability.maxWidthPixels ||
    heightPixels > capability.maxHeightPixels ||
    widthPixels * heightPixels > capability.maxPixelsPerImage
  ) {
    return `An image of ${widthPixels}×${heightPixels} pixels is too large. Scale it down.`;
  }
  if (image.type !== 'base64') return undefined;

  const bytes = Buffer.from(image.data, 'base64');
  if (bytes.toString('base64') !== image.data) return "An image's data is not plain, padded base64.";
  if (bytes.length !== byteSize) return `An image declares ${byteSize} bytes and has ${bytes.length}.`;
  const header = readImageHeader(bytes);
  if (header?.mediaType !== mediaType) return `An image declares ${mediaType}, and its header says otherwise.`;
  if (header.widthPixels === widthPixels && header.heightPixels === heightPixels) return undefined;
  return `An image declares ${widthPixels}×${heightPixels} pixels and has ${header.widthPixels}×${header.heightPixels}.`;
}

function overLimit(subject: string, bytes: number, limit: number, option: string): string {
  return `${subject} ${formatBytes(bytes)}; the limit is ${formatBytes(limit)} (limits.${option}).`;
}
