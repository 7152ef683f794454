import { FILE } from '../../../../test/conversations/commands.js';
import { MAX_UPLOAD_BYTES } from '../../../contracts/index.js';
import {
  active,
  asks,
  attachesFiles,
  controlled,
  drafted,
  dueCommands,
  given,
  joins,
  resumes,
  stopped,
  times,
  turnReports,
  uploaded,
} from '../../../../test/conversations/steps.js';

const append = (text, offset) => asks('owner', 'append-upload', { offset, dataBase64: btoa(text) });
const complete = (receivedDigest = FILE.digest) =>
  asks('owner', 'complete-upload', {}, { lookups: { receivedDigest } });
const draftWithFile = [uploaded('owner'), drafted('owner', ''), attachesFiles('owner')];

it('resumes by offset, and names what is wrong with a chunk', () => {
  given(active, asks('owner', 'begin-upload'), append('a', 0))
    .when(append('bc', 0))
    .expectRefusal('offset-mismatch')
    .when(append('bcd', 1))
    .expectRefusal('size-exceeded')
    .when(asks('owner', 'append-upload', { revision: 1 }))
    .expectRefusal('stale-revision')
    .when(complete())
    .expectRefusal('upload-incomplete')
    .when(resumes('owner'), append('bc', 1), complete())
    .expectStates('upload', ['staged'])
    .when(append('d', 3))
    .expectRefusal('upload-complete')
    .when(asks('owner', 'discard-upload'))
    .expectStates('upload', ['discarded']);
});

it('is rejected when its bytes have another digest', () => {
  given(active, asks('owner', 'begin-upload'), append('xyz', 0))
    .when(complete('0'.repeat(64)))
    .expectRefusal('digest-mismatch')
    .expectStates('upload', ['rejected']);
});

it('is not there for another actor', () => {
  given(active, joins('guest'), uploaded('owner'), drafted('guest', 'mine'))
    .when(attachesFiles('guest'))
    .expectRefusal('upload-not-found')
    .when(asks('guest', 'discard-upload'))
    .expectRefusal('upload-not-found');
});

it("is delivered on the host's word, and sent with its prompt", () => {
  given(controlled, draftWithFile, asks('owner', 'prompt'), dueCommands)
    .expectPending({ type: 'prompt', attachments: [FILE] })
    .when(turnReports('attachments-delivered'), turnReports('prompt-acknowledged'))
    .expectPath('upload', ['receiving', 'staged', 'transferring', 'delivered', 'sent']);
});

it('is staged again when its prompt may not have arrived', () => {
  given(controlled, draftWithFile, asks('owner', 'prompt'), dueCommands, turnReports('attachments-delivered'))
    .when(stopped)
    .expectLatest('upload', { state: 'staged', transferAck: null });
});

it('stays with its draft or prompt, and comes back with it', () => {
  given(controlled, draftWithFile)
    .when(asks('owner', 'discard-upload'))
    .expectRefusal('upload-in-use')
    .when(asks('owner', 'prompt'), asks('owner', 'discard-upload'))
    .expectRefusal('upload-in-use')
    .when(drafted('owner', 'again'), attachesFiles('owner'), asks('owner', 'prompt'))
    .expectRefusal('upload-in-use')
    .when(asks('owner', 'interrupt'))
    .expectLatest('draft', { text: '', attachments: [expect.stringMatching(/upload$/)] });
});

it('cannot be sent before it is complete', () => {
  given(controlled, asks('owner', 'begin-upload'), drafted('owner', 'see'), attachesFiles('owner'))
    .when(asks('owner', 'prompt'))
    .expectRefusal('upload-incomplete');
});

it('cannot make a message of over 100 MiB', () => {
  const received = (scenario) =>
    void scenario.decide(() => [
      { type: 'upload-extended', upload: scenario.latest('upload').id, receivedBytes: MAX_UPLOAD_BYTES },
    ]);
  given(
    controlled,
    times(6, [asks('owner', 'begin-upload', { size: MAX_UPLOAD_BYTES }), received, complete()]),
    drafted('owner', 'see'),
  )
    .when(attachesFiles('owner', 6), asks('owner', 'prompt'))
    .expectRefusal('message-too-large')
    .when(attachesFiles('owner', 5), asks('owner', 'prompt'))
    .expectAdmitted();
});

it('is refused past 100 unsent ones', () => {
  given(active, times(100, asks('owner', 'begin-upload')))
    .when(asks('owner', 'begin-upload'))
    .expectRefusal('too-many-uploads');
});
