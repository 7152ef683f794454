import { ReloadOutcome } from '../contracts/index.js';
import type { Decider } from '../event-sourcing/index.js';

/** One process of a server. The id lasts as long as its data folder. */
export interface ServerRef {
  id: string;
  incarnation: string;
}

export interface KnownServer {
  incarnation: string;
  /** Verifies this process's requests to the others. Its private half never leaves memory. */
  publicKey: string;
  /** Where the other servers reach it, once it listens. */
  url: string | null;
  /** One that is `doubted` could not be reached by another, and counts as up while it may still answer. */
  standing: 'up' | 'doubted' | 'gone';
  since: string;
}

export type ServerEvent =
  | { type: 'server-started'; incarnation: string; publicKey: string }
  | { type: 'configuration-reloaded'; outcomes: ReloadOutcome[] }
  | { type: 'server-listening'; url: string }
  | { type: 'server-doubted' | 'server-answered' | 'server-presumed-gone' | 'server-stopped' };

export const serverStreams: Decider<KnownServer | null, ServerEvent> = {
  category: 'server',
  types: {
    'server-started': true,
    'server-listening': true,
    'configuration-reloaded': true,
    'server-doubted': true,
    'server-answered': true,
    'server-presumed-gone': true,
    'server-stopped': true,
  },
  initial: null,
  evolve(server, event, since) {
    if (event.type === 'server-started')
      return { incarnation: event.incarnation, publicKey: event.publicKey, url: null, standing: 'up', since };
    if (!server) throw new Error(`A server's stream cannot begin with ${event.type}.`);
    switch (event.type) {
      case 'configuration-reloaded':
        return server;
      case 'server-listening':
        return { ...server, url: event.url };
      case 'server-doubted':
        return { ...server, standing: 'doubted', since };
      case 'server-answered':
        return { ...server, standing: 'up', since };
      case 'server-presumed-gone':
      case 'server-stopped':
        return { ...server, standing: 'gone', since };
    }
  },
};

export function isUp(server: KnownServer | null | undefined, incarnation: string): boolean {
  return server?.incarnation === incarnation && server.standing !== 'gone';
}

/** `seen` is the server as it was when it could not be reached. Any sign of life since then voids the doubt. */
export function doubt(server: KnownServer | null, seen: KnownServer): ServerEvent[] {
  return isUnchanged(server, seen) && seen.standing === 'up' ? [{ type: 'server-doubted' }] : [];
}

export function presumeGone(server: KnownServer | null, seen: KnownServer): ServerEvent[] {
  return isUnchanged(server, seen) && seen.standing !== 'gone' ? [{ type: 'server-presumed-gone' }] : [];
}

export function answerDoubt(server: KnownServer | null, incarnation: string): ServerEvent[] {
  return server?.incarnation === incarnation && server.standing !== 'up' ? [{ type: 'server-answered' }] : [];
}

export function stopServer(server: KnownServer | null, incarnation: string): ServerEvent[] {
  return isUp(server, incarnation) ? [{ type: 'server-stopped' }] : [];
}

function isUnchanged(server: KnownServer | null, { incarnation, standing, since }: KnownServer): boolean {
  return server?.incarnation === incarnation && server.standing === standing && server.since === since;
}
