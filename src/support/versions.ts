const { compare } = new Intl.Collator('en', { numeric: true });

/** Orders versions from low to high: 1.9.0, 1.10.0-beta, 1.10.0. */
export function compareVersions(left: string, right: string): number {
  const [leftRelease = '', leftPreview] = left.split(/-(.*)/);
  const [rightRelease = '', rightPreview] = right.split(/-(.*)/);
  return (
    compare(leftRelease, rightRelease) ||
    Number(leftPreview === undefined) - Number(rightPreview === undefined) ||
    compare(leftPreview ?? '', rightPreview ?? '')
  );
}
