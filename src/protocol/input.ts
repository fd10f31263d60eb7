import * as z from 'zod';

const imageFacts = {
  mediaType: z.string(),
  byteSize: z.int().positive(),
  widthPixels: z.int().positive(),
  heightPixels: z.int().positive(),
};

const imageSourceSchema = z.lazy(() =>
  z.discriminatedUnion('type', [
    z.strictObject({ type: z.literal('base64'), data: z.string(), ...imageFacts }),
    z.strictObject({ type: z.literal('url'), url: z.string(), ...imageFacts }),
    z.strictObject({ type: z.literal('local_file'), path: z.string(), sha256: z.string(), ...imageFacts }),
  ]),
);

export const inputPartSchema = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('text'),
    text: z.string().min(1),
    /** Makes the part a file, of which `text` is the name. It is embedded if it has `content`, and otherwise linked. */
    file: z.strictObject({ uri: z.string().min(1), content: z.string().optional() }).optional(),
  }),
  z.strictObject({ type: z.literal('image'), source: imageSourceSchema }),
  z.looseObject({ type: z.literal('content_reference') }),
]);

/** One piece of a prompt. A provider's `capabilities.input` says which pieces it takes. */
export type AgentInputPart = z.infer<typeof inputPartSchema>;
/** An image with its declared facts, which are checked against its header. */
export type AgentImageSource = z.infer<typeof imageSourceSchema>;
