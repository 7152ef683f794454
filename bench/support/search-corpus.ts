// Seeded entries, written straight into the read models' tables: folding them from a log would measure something else.
import { randomUUID } from 'node:crypto';
import { ChatFeed } from '../../libs/conversations/projections/chat-feed.js';

import { openEventLog } from '../../libs/event-log/index.js';
import { openReadModels } from '../../libs/event-sourcing/index.js';
import { Projector } from '../../libs/event-sourcing/projections/projector.js';
import { Executions } from '../../libs/executions/projections/executions.js';

import '../../libs/search/searcher.js';

export const NEEDLE = 'quetzalcoatlus';
const ENTRIES_PER_CONVERSATION = 500;
const MEMBERS = 10;
const COMMONEST = 'the in a to function error connection and configuration of is file test'.split(' ');
const SYLLABLES = 'con de re ta mi lo ver sion ing ex pa ri no ble ter ka su men fi or'.split(' ');
const WORDS = 50_000;

let seed = 1;
const random = (): number => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
const vocabulary = Array.from({ length: WORDS }, (_, rank) => COMMONEST[rank] ?? wordOf(rank));
/** By Zipf's law, as in real text. */
const word = (): string => vocabulary[Math.floor(WORDS ** random()) - 1];

function wordOf(rank: number): string {
  return [...rank.toString(SYLLABLES.length)]
    .map((digit) => SYLLABLES[parseInt(digit, SYLLABLES.length)])
    .join('');
}

function text(index: number): string {
  const prose = Array.from({ length: 5 + Math.floor(random() * 50) }, word).join(' ');
  if (index === 0) return `the function ${NEEDLE} ${prose}`;
  if (index % 10 === 1) return `${prose}. 连接数据库时发生错误，请重试。`;
  return index % 4 === 2
    ? `${prose}\nconst ${word()}Count = (${word()}) => { return ${word()}.${word()}(${index}); };`
    : prose;
}

/**
 * Ten members make the conversations in turn. `admin` observes them all, and `guest` only the oldest, which is the
 * worst place for an index that is read newest first. Returns the bytes of text.
 */
export async function fillReadModels(file: string, entries: number): Promise<number> {
  const log = await openEventLog({ file: `${file}.log` });
  const database = await openReadModels(file, log);
  const projector = new Projector(log, database, console);
  const [{ events }, executions] = [projector.get(ChatFeed), projector.get(Executions)];
  const saveSnapshot = database.prepare('INSERT INTO snapshots VALUES (?, 0, ?)');
  let bytes = 0;
  const writeConversation = database.transaction((number: number) => {
    const id = randomUUID();
    const creator = `member-${number % MEMBERS}`;
    const announced = Array.from({ length: ENTRIES_PER_CONVERSATION }, (_, offset) => {
      const content = [{ type: 'text', text: text(number * ENTRIES_PER_CONVERSATION + offset) }];
      bytes += Buffer.byteLength(content[0].text);
      const heading = {
        sequence: offset + 1,
        role: 'assistant',
        message: `m${offset}`,
        target: { branch: 'main' },
      };
      return { event: { ...heading, content, createdAt: new Date().toISOString() }, links: {} };
    });
    const head = { revision: 0, hash: '' };
    events.write({ feed: {}, announced }, { id }, [], head);
    saveSnapshot.run(
      `conversation-${id}`,
      JSON.stringify({ state: { title: `Conversation ${number}`, creator }, head }),
    );
    const observers = [creator, 'admin', ...(number === 0 ? ['guest'] : [])];
    executions.setObservers({
      id,
      creator,
      grants: observers.map((actor) => ({
        actor,
        state: 'active',
        capabilities: ['observe'],
        expiresAt: '2999-01-01T00:00:00Z',
      })),
    });
  });
  for (let number = 0; number * ENTRIES_PER_CONVERSATION < entries; number += 1) writeConversation(number);
  database.close();
  await log.close();
  return bytes;
}
