import type { AcpUrlLease, AcpUrlRequest } from '../../provider/index.js';
import { messageOf } from '../../support/errors.js';
import { withDialog } from './dialog.js';
import { screen } from './screen.js';
import { fitBesideGutter, paint, revealed, warning, withGutter } from './style.js';

/** Shows the whole URL, and opens it only if the person says so. */
export function askToOpenUrl(request: AcpUrlRequest): AcpUrlLease {
  return { decision: decide(request), release() {} };
}

async function decide({ instanceId, message, url, signal }: AcpUrlRequest): AcpUrlLease['decision'] {
  // The parsed form is what a browser would visit, with a look-alike host name spelled in Punycode.
  const { href, host } = new URL(url);
  const choice = await withDialog(signal, ({ clack, io, show }) => {
    show(
      `${paint('yellow', `The agent ${instanceId} asks you to visit a page (Esc cancels):`)}\n${withGutter(fitBesideGutter(revealed(message)))}\n${href}`,
    );
    const options = [
      { value: 'open', label: 'Open it in my browser' },
      { value: 'self', label: 'I will open it myself' },
      { value: 'decline', label: 'Decline' },
    ];
    return clack.select({ ...io, message: `Visit ${host}?`, options, initialValue: 'decline' });
  });
  if (choice === 'open') await openInBrowser(href);
  if (choice === 'open' || choice === 'self') return 'accept';
  return choice === 'decline' ? 'decline' : 'cancel';
}

async function openInBrowser(url: string): Promise<void> {
  const { default: open } = await import('open');
  await open(url).catch((error: unknown) =>
    screen.note(warning(`No browser could be started (${messageOf(error)}). Open the page yourself.`)),
  );
}
