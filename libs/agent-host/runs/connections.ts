import type { Duplex } from 'node:stream';
import { canonicalJson } from '../../contracts/digest.js';
import { POLICY_MODES, type Observation, type PolicyVerdicts } from '../../contracts/index.js';
import { NETWORK_TOOL } from '../../contracts/intents.js';
import { mintId } from '../ids.js';
import type { SecretMask } from '../observations/secret-mask.js';
import { nameOf, type Connection, type Destination } from '../sandbox/proxy.js';

/** A program can name any number of hosts, and a person cannot answer them all. */
const MAX_QUESTIONS = 20;

interface Question extends Destination {
  nativeRequest: string;
  waiting: Map<Duplex, (isAdmitted: boolean) => void>;
}

/** Puts each host that a run's programs want to the server, once, as the call of a tool named `network`. */
export class Connections {
  private readonly decided = new Map<string, boolean>();
  /** By the question that admitted them, whose answer the server may take back. */
  private readonly admitted = new Map<string, { nativeRequest: string; sockets: Set<Duplex> }>();
  private readonly questions = new Map<string, Question>();

  constructor(
    private readonly emit: (observation: Observation) => void,
    private readonly mask: SecretMask,
  ) {}

  admit({ host, port, listedAs, socket }: Connection): boolean | Promise<boolean> {
    const name = nameOf({ host, port });
    if (listedAs !== undefined && !this.decided.has(name)) {
      // Only so that it is logged: it does not wait for the answer.
      const verdict = { allow: true, rule: `network: ${listedAs}` };
      this.ask({ host, port }, Object.fromEntries(POLICY_MODES.map((mode) => [mode, verdict])));
      this.decided.set(name, true);
    }
    const decision = this.decided.get(name);
    if (decision) this.track(name, socket);
    if (decision !== undefined) return decision;
    if (!this.questions.has(name) && this.questions.size < MAX_QUESTIONS)
      this.questions.set(name, { host, port, nativeRequest: this.ask({ host, port }), waiting: new Map() });
    const waiting = this.questions.get(name)?.waiting;
    if (!waiting) return false;
    socket.once('close', () => waiting.delete(socket));
    return new Promise((resolve) => waiting.set(socket, resolve));
  }

  answer(nativeRequest: string, allow: boolean): void {
    for (const [name, question] of this.questions) {
      if (question.nativeRequest !== nativeRequest) continue;
      this.decided.set(name, allow);
      if (allow) this.admitted.set(name, { nativeRequest, sockets: new Set() });
      for (const socket of question.waiting.keys()) this.track(name, socket);
      this.close(name, allow);
    }
    if (!allow) this.revoke(nativeRequest);
  }

  /** A person who denied a host may want it with their next prompt. */
  forgetDenials(): void {
    for (const [name, isAdmitted] of this.decided) if (!isAdmitted) this.decided.delete(name);
  }

  /** The server closes every approval when a turn ends, but a program in the background may still wait. */
  askAgain(): void {
    for (const [name, question] of this.questions) {
      if (question.waiting.size > 0) question.nativeRequest = this.ask(question);
      else this.close(name, false);
    }
  }

  withdraw(): void {
    for (const [name, { nativeRequest }] of this.questions) {
      this.emit({ type: 'decision-withdrawn', nativeRequest });
      this.close(name, false);
    }
  }

  /** What is open is cut, and the next connection asks again. */
  private revoke(question: string): void {
    for (const [name, { nativeRequest, sockets }] of this.admitted) {
      if (nativeRequest !== question) continue;
      this.admitted.delete(name);
      this.decided.delete(name);
      for (const socket of sockets) socket.destroy();
    }
  }

  private track(name: string, socket: Duplex): void {
    const sockets = this.admitted.get(name)?.sockets;
    if (sockets?.has(socket) === false) sockets.add(socket.once('close', () => sockets.delete(socket)));
  }

  private close(name: string, isAdmitted: boolean): void {
    for (const resolve of this.questions.get(name)?.waiting.values() ?? []) resolve(isAdmitted);
    this.questions.delete(name);
  }

  private ask({ host, port }: Destination, verdicts: PolicyVerdicts = {}): string {
    const nativeRequest = mintId('question');
    this.emit({
      type: 'decision-requested',
      nativeRequest,
      call: mintId('connection'),
      tool: NETWORK_TOOL,
      dialogForm: 'permission',
      intent: canonicalJson(this.mask.json({ tool: NETWORK_TOOL, arguments: { host, port } })),
      permissionChanges: [],
      verdicts,
      onlyReads: true,
    });
    return nativeRequest;
  }
}
