import { useCallback, type ReactNode } from 'react';
import { shortCommit, type CommitProvenance } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { Screen } from '../screen/screen.js';
import { Callout } from '../ui/callout.js';
import { Facts } from '../ui/facts.js';
import { PagedList } from '../ui/paged-list.js';
import { Loaded } from '../ui/states.js';
import { dateAndTime } from '../ui/time.js';
import { EntryRow } from './entry-row.js';
import './audit.css';

export default function CommitScreen({ commit }: { commit: string }): ReactNode {
  const provenance = useAnswer(useCallback(() => client.audit.proveCommit(commit), [commit]));
  return (
    <Screen title={`Commit ${shortCommit(commit)}`}>
      <Loaded from={provenance}>{(value) => <Proof {...value} />}</Loaded>
    </Screen>
  );
}

function Proof(provenance: CommitProvenance): ReactNode {
  const { commit, landedAs, conversation, author, at, base, url, hash, checks, cursor: first } = provenance;
  const load = useCallback(
    (cursor = first) => client.audit.listEntries({ stream: conversation, cursor }),
    [conversation, first],
  );
  return (
    <section>
      <Callout tone="good" title="Verified">
        The log names this commit, and the conversation’s history has the hash in the trailer.
      </Callout>
      <Facts
        of={{
          'Came with': commit !== landedAs && shortCommit(landedAs),
          Author: author,
          Base: base,
          'Pull request': url,
          Time: dateAndTime(at),
          Checks: checks.map(({ command }) => command).join(', ') || 'None',
          'Chain hash': hash,
        }}
      />
      <PagedList load={load} empty={null}>
        {(entry) => <EntryRow key={entry.revision} entry={entry} />}
      </PagedList>
    </section>
  );
}
