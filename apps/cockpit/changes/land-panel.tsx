import { GitMerge, GitPullRequest, Trash2, Wrench } from 'lucide-react';
import { useCallback, useEffect, useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import {
  isUnsettled,
  LANDING_STEPS,
  NEXT_STEP_LABELS,
  shortCommit,
  type Landing,
} from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useAnswer, useLive } from '../api/use-answer.js';
import { useListed } from '../conversation-list/conversations.js';
import { Button } from '../ui/button.js';
import { Callout } from '../ui/callout.js';
import { Confirm, FormDialog } from '../ui/dialog.js';
import { Field, Select } from '../ui/fields.js';
import './land-panel.css';

interface LandPanelProps {
  id: string;
  /** For someone who may have no grant on the conversation. */
  workspace?: string | null;
  /** Hears when a landing or a discard has changed the worktree. */
  onSettled?: () => void;
}

export function LandPanel({ id, workspace: given, onSettled }: LandPanelProps): ReactNode {
  const { value: status, reload } = useLive(useCallback(() => client.landings.get(id), [id]));
  const listed = useListed(given ? null : id).value;
  const name = given ?? listed?.scope.workspace;
  const workspace = useAnswer(client.listWorkspaces).value?.find((one) => one.id === name);
  const [asking, setAsking] = useState<'land' | 'pull-request' | null>(null);
  const worktree = status?.worktree;
  useEffect(() => {
    if (worktree === 'none') onSettled?.();
  }, [worktree, onSettled]);
  // The server answers at the next step, which polling would show up to two seconds late.
  useEffect(() => {
    if (!status || !isUnsettled(status)) return;
    const leaving = new AbortController();
    const nextStep = { params: { id }, query: { wait: true }, signal: leaving.signal };
    client.request('GET conversations/:id/landing', nextStep).then(reload, () => undefined);
    return () => leaving.abort();
  }, [id, status, reload]);
  if (!status) return null;
  const { landing, pullRequest, kept, cannotLand, cannotDiscard } = status;
  const proposal = pullRequest?.state === 'open' ? 'Update the pull request' : 'Open a pull request';
  return (
    <div className="land-panel">
      <div role="status">
        {landing && <Outcome id={id} landing={landing} canMend={!cannotLand && !(given && !listed)} />}
        {pullRequest && (
          <Callout>
            <a href={pullRequest.url} target="_blank" rel="noreferrer">
              Pull request #{pullRequest.number}
            </a>{' '}
            is {pullRequest.state}.
          </Callout>
        )}
        {kept && <Callout tone="warning">{kept}</Callout>}
        {worktree === 'going' && <Callout>Stopping the agent, and removing its worktree…</Callout>}
      </div>
      {worktree === 'present' && !isUnsettled(status) && (
        <div className="land-actions">
          <Button tone="primary" icon={GitMerge} blocked={cannotLand} onPress={() => setAsking('land')}>
            Land…
          </Button>
          {workspace?.forge && (
            <Button icon={GitPullRequest} blocked={cannotLand} onPress={() => setAsking('pull-request')}>
              {`${proposal}…`}
            </Button>
          )}
          <Confirm
            button={{ icon: Trash2, blocked: cannotDiscard, children: 'Discard…' }}
            title="Discard this work?"
            submitLabel="Discard"
            submit={() => client.landings.discard(id).then(reload)}
          >
            <p>The agent is stopped, and its files and commits are deleted for good. The diffs stay.</p>
          </Confirm>
        </div>
      )}
      {asking && (
        <FormDialog
          title={asking === 'land' ? 'Land this work' : proposal}
          submitLabel={asking === 'land' ? 'Land' : 'Push'}
          keepAs={`${id}/landing`}
          onClose={() => setAsking(null)}
          submit={(field) => {
            const [message, squash] = [field('message').trim() || undefined, field('commits') === 'squash'];
            return client.landings
              .begin(id, { message, squash, pullRequest: asking !== 'land' })
              .then(reload);
          }}
        >
          <p>
            The work is committed in your name, and merged with its base.{' '}
            {workspace?.checks ? (
              <>
                The result must pass <code>{workspace.checks.join(' && ')}</code>.
              </>
            ) : (
              'The workspace has no checks.'
            )}
          </p>
          <Field name="message" label="Message" hint="By default the title, or the first prompt." rows={3} />
          <Select name="commits" label="The agent’s own commits">
            <option value="keep">Keep them</option>
            <option value="squash">Squash them into one</option>
          </Select>
        </FormDialog>
      )}
    </div>
  );
}

function Outcome({ id, landing, canMend }: { id: string; landing: Landing; canMend: boolean }): ReactNode {
  const [, navigate] = useLocation();
  const { isMember } = useMe();
  const { state, by, base, commit, checks, failure } = landing;
  const step = LANDING_STEPS[state];
  if (step)
    return (
      <Callout title={`${by} is landing it`}>
        <p>{step}…</p>
        {isMember && (
          <Button small action={() => client.landings.cancel(id)}>
            Cancel the landing
          </Button>
        )}
      </Callout>
    );
  if (!failure)
    return (
      <Callout tone="good" title={state === 'landed' ? `Landed on ${base}` : `Proposed for ${base}`}>
        By {by}, as <code>{shortCommit(commit ?? '')}</code>.
        {checks.length > 0 && ` It passed ${checks.map(({ command }) => command).join(', ')}.`}
      </Callout>
    );
  const output = checks.find(({ exit }) => exit !== 0)?.output;
  const mend = async (): Promise<void> => {
    await client.landings.handOver(id);
    navigate(`/conversations/${id}`);
  };
  return (
    <Callout
      tone="bad"
      title={`The last landing ${failure.code === 'land-unconfirmed' ? 'may have arrived' : 'changed nothing'}`}
    >
      <p>{failure.detail}</p>
      {output && <pre tabIndex={0}>{output}</pre>}
      {failure.prompt && canMend && (
        <Button small icon={Wrench} action={mend}>
          {NEXT_STEP_LABELS['hand-over']}
        </Button>
      )}
    </Callout>
  );
}
