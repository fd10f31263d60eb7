import type { AcpHostFacilities } from '../../provider/facilities/contracts.js';

/** Marks callbacks that act on this machine, and so would act on the wrong one for an agent elsewhere. */
export function markedLocal<Facilities extends AcpHostFacilities>(facilities: Facilities): Facilities {
  for (const callback of Object.values(facilities)) Object.assign(callback, { actsLocally: true });
  return facilities;
}

export function hasLocalFacility(host: AcpHostFacilities | undefined): boolean {
  return Object.values(host ?? {}).some((callback) => 'actsLocally' in Object(callback));
}
