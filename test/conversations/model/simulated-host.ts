import { splitIntoParts } from '../../../libs/contracts/index.js';
import type { Scenario } from '../scenario.js';
import { GONE } from '../steps.js';

export const FAULTS = ['hangs', 'refuses', 'cannot-prove'] as const;

/** A host and its harnesses. It keeps its own account of what really happened, and never reads the conversation's state. */
export class SimulatedHost {
  /** The executions that have a process. They outlive a crash of the server. */
  readonly alive = new Set<string>();
  readonly promptsReceived = [];
  readonly toolsRun: string[] = [];
  readonly allowedByPolicy = new Set<string>();
  /** Spoils the next effect. */
  fault: (typeof FAULTS)[number] | null = null;

  private seen = new Set<string>();
  private outbox = [];
  private run = null;
  private emitted = 0;
  private rebooted = false;

  constructor(private readonly scenario: Scenario) {}

  take(execution: string, effect) {
    if (this.seen.has(effect.id)) return;
    this.seen.add(effect.id);
    const { fault } = this;
    this.fault = null;
    switch (effect.type) {
      case 'start':
        return this.start(execution, fault);
      case 'prompt':
        return this.prompt(effect, fault);
      case 'answer':
        return this.answer(effect);
      case 'force-stop':
        return this.kill(execution, effect.stop, fault);
      default:
        return this.checkTurn(effect, fault);
    }
  }

  /** Reports all that is waiting, each twice, as after a lost acknowledgement. Says whether there was anything. */
  flush() {
    const waiting = this.outbox.splice(0);
    for (const { observation, ...address } of waiting) {
      this.scenario.observe(observation, address);
      this.scenario.observe(observation, address);
    }
    return waiting.length > 0;
  }

  crash({ reboot }) {
    this.seen = new Set();
    this.outbox = [];
    this.run = null;
    this.rebooted ||= reboot;
    if (reboot) this.alive.clear();
  }

  streams() {
    if (!this.run?.item) return;
    if (!this.run.message) {
      this.run.message = this.scenario.fresh('message');
      this.emit('message-started', { message: this.run.message, role: 'assistant' });
    }
    const text = 'Enough words, with 😀 and a lone \ud83d, to be quoted when the message ends. ';
    this.emit('text-streamed', { message: this.run.message, block: 0, kind: 'text', text });
  }

  asks(verdict: boolean | null, dialogForm = 'permission') {
    if (!this.run?.item) return;
    const call = this.scenario.fresh('call');
    if (verdict && dialogForm === 'permission') this.allowedByPolicy.add(call);
    this.run.questions.add(call);
    this.emit('tool-started', { message: call, call, name: 'bash' });
    this.emit('decision-requested', {
      nativeRequest: call,
      call,
      tool: 'bash',
      dialogForm,
      intent: JSON.stringify({ arguments: { call }, tool: 'bash' }),
      permissionChanges: ['Always allow'],
      verdicts: verdict === null ? {} : { ask: { allow: verdict, rule: 'rule' } },
    });
  }

  withdraws() {
    for (const call of this.run?.questions ?? []) this.emit('decision-withdrawn', { nativeRequest: call });
    this.run?.questions.clear();
  }

  settles(outcome: string) {
    if (!this.run?.item) return;
    this.emit('turn-settled', { item: this.run.item, outcome });
    Object.assign(this.run, { item: null, message: null, questions: new Set() });
  }

  /** The harness ends, and leaves its children behind. */
  dies() {
    if (this.run) this.emit('harness-lost', { problem: 'The harness ended.' });
    this.run = null;
  }

  private start(execution, fault) {
    this.alive.add(execution);
    this.rebooted = false;
    this.run = { execution, item: null, message: null, questions: new Set() };
    if (fault === 'refuses') this.dies();
    else if (fault !== 'hangs') this.emit('harness-ready');
  }

  private prompt({ item, text, attachments }, fault) {
    if (this.run && fault === 'refuses') return this.emit('prompt-refused', { item, problem: 'No room.' });
    this.promptsReceived.push({ text, files: attachments.map(({ filename }) => filename) });
    if (!this.run || fault === 'hangs') return;
    this.run.item = item;
    if (attachments.length > 0) this.emit('attachments-delivered', { item });
    this.emit('prompt-acknowledged', { item });
    this.emit('turn-started', { item });
    const [content] = splitIntoParts([{ type: 'text', text }]);
    const message = this.scenario.fresh('message');
    this.emit('message-ended', { message, role: 'user', nativeEntry: message, content, lastPart: true });
  }

  private answer({ nativeRequest: call, allow }) {
    if (allow) this.toolsRun.push(call);
    if (!this.run?.questions.delete(call)) return;
    this.emit('tool-ended', { message: call, outcome: allow ? 'completed' : 'not-started', isError: !allow });
  }

  private checkTurn({ type, stop }, fault) {
    if (!this.run || fault === 'hangs') return;
    if (fault) return this.emit('turn-checked', { stop, turnState: 'unknown', nativePending: ['hidden'] });
    if (type === 'interrupt') {
      this.withdraws();
      this.settles('interrupted');
    }
    const turnState = type === 'interrupt' ? 'interrupted' : 'input-reconciled';
    this.emit('turn-checked', { stop, turnState, nativePending: [] });
  }

  private kill(execution, stop, fault) {
    if (fault === 'hangs') return;
    const membershipComplete = this.rebooted || fault === null;
    if (membershipComplete) this.alive.delete(execution);
    this.run = null;
    const basis = this.rebooted ? 'rebooted' : 'subreaper';
    this.emit('cohort-ended', { stop, basis, membershipComplete, members: [GONE] }, execution);
  }

  private emit(type, fields = {}, execution = this.run.execution) {
    const number = ++this.emitted;
    this.outbox.push({ execution, number, observation: { type, ...fields } });
  }
}
