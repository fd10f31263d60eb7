import type { AcpHostFacilities } from '../../provider/facilities/contracts.js';

const local = new WeakSet<object>();

/** Marks callbacks that act on this machine, and so would act on the wrong one for an agent elsewhere. */
export function markedLocal<Facilities extends AcpHostFacilities>(facilities: Facilities): Facilities {
  for (const callback of Object.values(facilities)) local.add(callback);
  return facilities;
}

export function hasLocalFacility(host: AcpHostFacilities | undefined): boolean {
  return Object.values(host ?? {}).some((callback) => local.has(callback));
}
