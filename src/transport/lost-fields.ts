const lostFields = new WeakMap<object, string[]>();

/** The fields of one object in a message that were invalid, and lost their value or some of their items in a repair. */
export function lostFieldsOf(owner: object): readonly string[] | undefined {
  return lostFields.get(owner);
}

export function markLost(owner: object, field: string): void {
  lostFields.set(owner, [...(lostFields.get(owner) ?? []), field]);
}
