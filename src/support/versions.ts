/** Making a collator takes several milliseconds, which most programs need not spend. */
let collator: Intl.Collator | undefined;

/** Orders versions from low to high: 1.9.0, 1.10.0-beta, 1.10.0. */
export function compareVersions(left: string, right: string): number {
  collator ??= new Intl.Collator('en', { numeric: true });
  const { compare } = collator;
  const [leftRelease = '', leftPreview] = left.split(/-(.*)/);
  const [rightRelease = '', rightPreview] = right.split(/-(.*)/);
  return (
    compare(leftRelease, rightRelease) ||
    Number(leftPreview === undefined) - Number(rightPreview === undefined) ||
    compare(leftPreview ?? '', rightPreview ?? '')
  );
}
