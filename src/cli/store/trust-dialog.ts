import type { AcpInstallPlan } from '../../registry/index.js';
import { stopSignal } from '../interrupts.js';
import { asLabel, canAsk, withDialog } from '../view/dialog.js';
import { paint } from '../view/style.js';
import { formatAgentName } from './names.js';

/** Asks whether to install a download that has no checksum. With no terminal, the answer is no. */
export async function askToTrust(plan: AcpInstallPlan): Promise<boolean> {
  if (!canAsk() || plan.distribution.kind !== 'binary') return false;
  // A user name before the host could pass for it, and a query can be secret.
  const { protocol, host, pathname } = new URL(plan.distribution.archive);
  const choice = await withDialog(undefined, ({ clack, io, show }) => {
    show(
      paint('yellow', `The catalog has no checksum for ${formatAgentName(plan)}, so its download cannot be checked:`),
    );
    show(asLabel(`${protocol}//${host}${pathname}`));
    const options = [
      { value: 'trust', label: 'Yes, and hold later installs of this version to the same SHA-256' },
      { value: 'refuse', label: 'No' },
    ];
    return clack.select({ ...io, message: 'Trust this download?', options, initialValue: 'refuse' });
  });
  stopSignal.throwIfAborted();
  return choice === 'trust';
}
