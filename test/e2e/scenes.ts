import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Approval, PromptOptions, SentPrompt, Session } from '../../libs/client/index.js';
import { digestOf } from '../../libs/contracts/digest.js';
import type { CohortProof, QueueItem, Receipt, StreamLine } from '../../libs/contracts/index.js';
import { LossyLink } from '../support/lossy-link.js';
import { hold, say, shell } from '../support/scripted-model.js';
import { said, type Stage } from '../support/stage.js';
import { validatedClient, type ValidatedClient } from '../support/validated-client.js';

/** A turn that has streamed the word `Half`, and goes no further until it is released. */
export async function midSpeech(
  { model }: Stage,
  session: Session,
): Promise<{ prompt: string; sent: SentPrompt; release(): void }> {
  const pause = hold();
  const prompt = model.prompt(say('Half', pause, ' and the rest'));
  const sent = await session.send(prompt);
  await session.until(
    () =>
      said(session, 'user').at(-1) === prompt &&
      said(session, 'assistant').at(-1) === 'Half' &&
      session.state.transcript.messages.at(-1)?.state === 'streaming',
  );
  return { prompt, sent, release: pause.release };
}

/** A turn that waits for approval of a command. `runs` counts how often that command has run. */
export async function awaitingApproval(
  { model, server }: Stage,
  session: Session,
): Promise<{ prompt: string; sent: SentPrompt; approval: Approval; runs(): number }> {
  const file = join(server.workspace, randomUUID());
  const prompt = model.prompt(shell(`printf x >> ${file}`));
  const sent = await session.send(prompt);
  const approval = await session.until(({ approvals }) => approvals[0]);
  return { prompt, sent, approval, runs: () => (existsSync(file) ? readFileSync(file).length : 0) };
}

/** Sends a prompt, resuming first if need be, and waits for its turn to finish well. */
export async function finishTurn(session: Session, text: string, options?: PromptOptions): Promise<void> {
  const sent = await session.resumeAndSend(text, options);
  expect(await sent.ended).toMatchObject({ state: 'finished', reasonCode: null });
}

export function reaches(session: Session, sent: SentPrompt, state: QueueItem['state']): Promise<unknown> {
  return session.until(() => sent.receipt.state === state);
}

/** Waits for the run to be stopped, checks that its proof holds, and returns the proof. */
export async function provedStopped(session: Session): Promise<CohortProof> {
  const { stop, cohortProof } = await session.until(
    (state) => state.status === 'live' && state.binding?.state === 'stopped' && state,
  );
  const { verificationDigest, ...signed } = cohortProof!;
  expect(stop).toMatchObject({ mode: 'force-stop', state: 'stopped', supervisorEvidence: signed.id });
  expect(signed.membershipComplete).toBe(true);
  expect(signed.members.filter(({ terminatedAt }) => terminatedAt === null)).toEqual([]);
  expect(verificationDigest).toBe(digestOf(signed));
  return cohortProof!;
}

export function dispositions({ state }: Session): string[] | undefined {
  return state.effectReport?.invocations.map(({ disposition }) => disposition);
}

export async function expectRefusal(action: Promise<unknown>, reasonCode: string): Promise<void> {
  const outcome = await action.catch((error: unknown) => error);
  const { receipt } = outcome as { receipt?: Receipt };
  expect(receipt ?? outcome).toMatchObject({ state: 'rejected', reasonCode });
}

export async function loggedEvents(
  { admin }: Stage,
  conversation: string,
  type?: string,
): Promise<StreamLine[]> {
  const lines: StreamLine[] = [];
  for await (const line of admin.readStream(`conversation-${conversation}`)) lines.push(line);
  return lines.filter((line) => type === undefined || line.type === type);
}

export function textFile(
  filename: string,
  text: string,
): { filename: string; mimeType: string; bytes: Buffer } {
  return { filename, mimeType: 'text/plain', bytes: Buffer.from(text) };
}

/** A new conversation whose controller reaches the server through a link that a test can break. */
export async function overLossyLink(
  stage: Stage,
  seat: string,
): Promise<{ id: string; link: LossyLink; session: Session; client: ValidatedClient }> {
  const { id, owner, session: direct } = await stage.conversation(seat);
  const link = await LossyLink.to(stage.server.url);
  const client = validatedClient({ url: link.url, token: owner.token });
  return { id, link, client, session: await client.attach(id, { connection: direct.state.connection! }) };
}
