// A data converter that stands for encryption: it only inverts each byte.
const invert = async (payloads) =>
  payloads.map(({ metadata, data }) => ({ metadata, data: data?.map((byte) => ~byte) }));

export const SEALING = { payloadCodecs: [{ encode: invert, decode: invert }] };
