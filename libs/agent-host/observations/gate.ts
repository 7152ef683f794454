import { canonicalJson } from '../../contracts/digest.js';
import {
  ACCEPT_PLAN,
  Answers,
  Asked,
  KEEP_PLANNING,
  MAX_QUESTION_CODE_UNITS,
  type Approval,
  type Observation,
  type PolicyVerdicts,
} from '../../contracts/index.js';
import { mintId, toolId } from '../ids.js';
import type { OpenCall } from './open-calls.js';
import type { SecretMask } from './secret-mask.js';
import type { Transcript } from './transcript.js';

export interface GateAnswer {
  allow: boolean;
  reason: string;
  answers?: Answers;
}

export interface Question {
  /** The harness's own id for it. */
  id: string;
  call: { id: string; name: string };
  input: unknown;
  form?: Approval['dialogForm'];
  permissionChanges?: string[];
  /** Set if it is for a person to answer, and no permission. */
  asked?: Asked;
  reply: (answer: GateAnswer) => void;
}

export interface Judgement {
  verdicts?: PolicyVerdicts;
  replacesFile?: boolean;
  onlyReads?: boolean;
}

interface HeldQuestion {
  id: string;
  /** Null for a dialog that no tool call opened, which no answer can turn into a permission. */
  call: OpenCall | null;
  reply: Question['reply'];
  /** Set if the policy has a say in it. */
  judge?: () => Promise<Judgement>;
}

/** Holds each question of the harness until the server answers it. The gate itself never allows anything. */
export class Gate {
  private readonly held = new Map<string, HeldQuestion>();

  constructor(
    private readonly emit: (observation: Observation) => void,
    private readonly transcript: Transcript,
    private readonly mask: SecretMask,
    private readonly judge: (tool: string, input: unknown) => Promise<Judgement>,
  ) {}

  async ask(question: Question): Promise<void> {
    const { id, call: native, input = {}, form = 'permission', permissionChanges = [], reply } = question;
    const asked = this.mask.json(question.asked) as Asked | undefined;
    const isForPerson = asked && JSON.stringify(asked).length <= MAX_QUESTION_CODE_UNITS;
    const { calls } = this.transcript;
    const isOfCall = asked ? isForPerson && calls.named(native.id).length > 0 : form === 'permission';
    const call = isOfCall ? calls.find(native, (open) => !open.asked) : null;
    if (call) {
      call.asked = true;
      this.transcript.startTool(call);
    }
    const judge = call && !asked ? () => this.judge(native.name, input) : undefined;
    const { verdicts = {}, replacesFile, onlyReads } = (await judge?.()) ?? {};
    const nativeRequest = mintId('question');
    this.held.set(nativeRequest, { id, call, reply, judge });
    if (isForPerson) {
      this.emit({ type: 'question-asked', nativeRequest, call: call?.id ?? null, asked });
      return;
    }
    this.emit({
      type: 'decision-requested',
      nativeRequest,
      call: call?.id ?? mintId('dialog'),
      tool: toolId(this.mask.text(native.name)),
      dialogForm: asked ? 'select' : form,
      intent: canonicalJson(
        this.mask.json({ tool: native.name, arguments: input, ...(replacesFile && { replacesFile }) }),
      ),
      permissionChanges,
      verdicts,
      ...(onlyReads && { onlyReads }),
    });
  }

  /** A second answer, or one to a question that was withdrawn, goes nowhere. */
  answer(nativeRequest: string, { allow, reason, answers }: GateAnswer): void {
    const question = this.held.get(nativeRequest);
    if (!question) return;
    this.held.delete(nativeRequest);
    if (question.call) question.call.allowed = allow;
    question.reply({
      allow: allow && question.call !== null,
      reason: reason || 'The call was denied.',
      answers,
    });
  }

  /** After a change of policy, nobody can approve a waiting call that its rules now deny. */
  async denyAnew(): Promise<void> {
    for (const [nativeRequest, { judge }] of [...this.held]) {
      const verdicts = Object.values((await judge?.())?.verdicts ?? {});
      if (!verdicts.some(({ allow }) => !allow) || !this.held.has(nativeRequest)) continue;
      this.emit({ type: 'decision-withdrawn', nativeRequest });
      this.answer(nativeRequest, { allow: false, reason: "The seat's policy does not allow this." });
    }
  }

  dismissDialogs(): void {
    for (const { call, reply } of this.held.values()) if (!call) reply({ allow: false, reason: '' });
    this.withdraw(({ call }) => !call);
  }

  withdraw(isMeant: (question: HeldQuestion) => boolean): void {
    for (const [nativeRequest, question] of this.held) {
      if (!isMeant(question)) continue;
      this.held.delete(nativeRequest);
      this.emit({ type: 'decision-withdrawn', nativeRequest });
    }
  }
}

/** What a call of a harness's plan tool asks. */
export function proposal(input: unknown): Asked {
  const { plan } = (input ?? {}) as { plan?: unknown };
  const options = [ACCEPT_PLAN, KEEP_PLANNING].map((label) => ({ label, description: '' }));
  return {
    parts: [{ text: 'Should the agent go on with this plan?', options, multiple: false, free: true }],
    plan: typeof plan === 'string' && plan.trim() ? plan : 'The agent wrote no plan apart from its messages.',
  };
}
