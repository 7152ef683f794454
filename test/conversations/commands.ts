import { sha256 } from '../../libs/contracts/digest.js';
import type { Operation } from '../../libs/contracts/index.js';
import { actorOf, type Device, type Scenario } from './scenario.js';

export const FILE = { filename: 'notes.txt', mimeType: 'text/plain', size: 3, digest: sha256('abc') };

const MISSING = { id: 'missing', revision: 1, receivedBytes: 0, intentDigest: sha256('') };

/** The command that a client would send, naming the newest record that fits, or the one that `choose` picks. */
export function commandFor(
  scenario: Scenario,
  device: Device,
  operation: Operation,
  choose = (records) => records.at(-1),
) {
  const pick = (kind, ...states) => {
    const fitting = scenario.all(kind).filter(({ state }) => states.includes(state));
    const own = fitting.filter(({ actor }) => actor === actorOf(device));
    return choose(own.length > 0 ? own : fitting) ?? MISSING;
  };
  const named = (field, { id, revision }, revisionField = 'revision') => ({
    [field]: id,
    [revisionField]: revision,
  });
  const draft = (revisionField?) => named('draft', pick('draft', 'unsent'), revisionField);
  const item = () => named('item', pick('queueItem', 'queued'));
  const upload = () => named('upload', pick('upload', 'receiving', 'staged'));
  const confirmed = () => ({ confirmation: pick('confirmation', 'confirmed').id });
  const paging = () => ({ cursor: null, limit: 10 });

  const fields: Record<Operation, () => object> = {
    observe: paging,
    'list-drafts': paging,
    'create-draft': () => ({ text: 'a draft' }),
    'update-draft': () => ({ ...draft(), text: 'a draft', attachments: [] }),
    'discard-draft': draft,
    'begin-upload': () => FILE,
    'append-upload': () => ({ ...upload(), offset: 0, dataBase64: btoa('abc') }),
    'complete-upload': upload,
    'discard-upload': upload,
    'issue-confirmation': () => ({ operationToConfirm: 'force-stop' }),
    'answer-confirmation': () => ({ confirmation: pick('confirmation', 'pending').id, answer: 'confirm' }),
    takeover: () => ({}),
    'acquire-recovery-control': confirmed,
    prompt: () => draft('draftRevision'),
    'edit-queued': () => ({ ...item(), ...draft('draftRevision') }),
    'cancel-queued': item,
    approval: () => {
      const { id, intentDigest } = pick('approval', 'pending');
      return { approval: id, choice: 'allow', intentDigest };
    },
    interrupt: () => ({}),
    'force-stop': confirmed,
    recover: () => ({ ...confirmed(), stop: scenario.latest('stop')?.id ?? 'missing' }),
  };
  return { operation, ...fields[operation]() };
}
