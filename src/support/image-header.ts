import { imageSize } from 'image-size';

export interface ImageHeader {
  readonly mediaType: string;
  readonly widthPixels: number;
  readonly heightPixels: number;
}

/** Reads an image's type and size without decoding its pixels. Returns nothing if the bytes are no image. */
export function readImageHeader(bytes: Uint8Array): ImageHeader | undefined {
  try {
    const { type, width, height } = imageSize(bytes);
    return { mediaType: `image/${type === 'jpg' ? 'jpeg' : type}`, widthPixels: width, heightPixels: height };
  } catch {
    return undefined;
  }
}
