import { createContext } from 'react';
import type { AttentionItem } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { liveItems } from '../api/live-items.js';
import type { Observed } from '../api/use-observed.js';
import type { Work } from '../ui/status.js';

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

export function workOfItem(item: AttentionItem): Work {
  const status = { ...item.status, reason: questionOf(item) ?? item.status.reason };
  return {
    href: pathOf(item),
    title: item.title.trim() || 'Untitled',
    about: SUBJECTS[item.subject.type],
    status,
  };
}

/** A status holds none of the agent's words, and this says more. */
function questionOf({ tool, destination }: AttentionItem): string | null {
  if (destination !== null) return `The agent wants to connect to ${destination}`;
  return tool && `The agent wants to use ${tool}`;
}
