import { createContext } from 'react';
import type { AttentionItem, AttentionKind } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { liveItems } from '../api/live-items.js';
import type { Observed } from '../api/use-observed.js';
import type { Status } from '../ui/badge.js';

export const KINDS: Record<AttentionKind, Status> = {
  approval: { tone: 'warning', label: 'Needs approval' },
  finished: { tone: 'good', label: 'Finished' },
  failed: { tone: 'bad', label: 'Failed' },
  uncertain: { tone: 'warning', label: 'Uncertain' },
};

const REASONS: Partial<Record<string, string>> = {
  'model-error': 'The model gave an error',
  'harness-lost': "The agent's process ended",
  'host-restarted': "The agent's host restarted",
  'server-stopping': 'The server was stopped',
  'start-timed-out': 'The agent did not start',
  'stop-unproved': 'The agent may still be running',
  'delivery-unknown': 'A prompt may not have arrived',
  'lease-lapsed': 'Its worker went silent',
  'runner-lost': 'Its runner went silent',
};
const SUBJECTS = { conversation: 'Conversation', task: 'Task', execution: 'Execution' };

/** The server's time of the newest item that waited when the page was loaded. Only later ones are news. */
let oldThrough: string | undefined;

async function firstPage(): Promise<AttentionItem[]> {
  const { items } = await client.listAttention();
  oldThrough ??= items[0]?.at ?? '';
  return items;
}

export const inbox$ = liveItems(firstPage, client.subscribe('attention'), ({ id }) => id);

/** What waits for this person, newest first. */
export const Inbox = createContext<Observed<AttentionItem[]>>({});

export function isNews({ at }: AttentionItem): boolean {
  return oldThrough !== undefined && at > oldThrough;
}

export function isOutcome({ kind }: AttentionItem): boolean {
  return kind === 'finished' || kind === 'failed';
}

export function pathOf({ subject }: AttentionItem): string {
  return `/${subject.type}s/${subject.id}`;
}

export function titleOf({ title }: AttentionItem): string {
  return title.trim() || 'Untitled';
}

export function detailOf({ subject, tool, destination, reason }: AttentionItem): string {
  if (destination !== null) return `The agent wants to connect to ${destination}`;
  if (tool !== null) return `The agent wants to use ${tool}`;
  return reason === null ? SUBJECTS[subject.type] : (REASONS[reason] ?? reason);
}
