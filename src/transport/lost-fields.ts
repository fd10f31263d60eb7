/** The key is a symbol, so that an agent's JSON cannot set it, and is not enumerable, so that handlers do not meet it. */
const LOST = Symbol('lost fields');

/** The fields of one object in a message that were invalid, and lost their value or some of their items in a repair. */
export function lostFieldsOf(owner: object): readonly string[] | undefined {
  return Reflect.get(owner, LOST);
}

export function markLost(owner: object, field: string): void {
  Object.defineProperty(owner, LOST, { value: [...(lostFieldsOf(owner) ?? []), field], configurable: true });
}
