import { canonicalJson } from '../../contracts/digest.js';
import type { Approval, Observation, PolicyVerdicts } from '../../contracts/index.js';
import { mintId, toolId } from '../ids.js';
import type { OpenCall } from './open-calls.js';
import type { SecretMask } from './secret-mask.js';
import type { Transcript } from './transcript.js';

export interface GateAnswer {
  allow: boolean;
  reason: string;
}

export interface Question {
  /** The harness's own id for it. */
  id: string;
  call: { id: string; name: string };
  input: unknown;
  form?: Approval['dialogForm'];
  permissionChanges?: string[];
  reply: (answer: GateAnswer) => void;
}

export interface Judgement {
  verdicts?: PolicyVerdicts;
  replacesFile?: boolean;
}

interface HeldQuestion {
  id: string;
  /** Null for a dialog, which no answer can turn into a permission. */
  call: OpenCall | null;
  reply: Question['reply'];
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
    const call = form === 'permission' ? this.transcript.calls.find(native, ({ asked }) => !asked) : null;
    if (call) {
      call.asked = true;
      this.transcript.startTool(call);
    }
    const { verdicts = {}, replacesFile } = call ? await this.judge(native.name, input) : {};
    const nativeRequest = mintId('question');
    this.held.set(nativeRequest, { id, call, reply });
    this.emit({
      type: 'decision-requested',
      nativeRequest,
      call: call?.id ?? mintId('dialog'),
      tool: toolId(this.mask.text(native.name)),
      dialogForm: form,
      intent: canonicalJson(
        this.mask.json({ tool: native.name, arguments: input, ...(replacesFile && { replacesFile }) }),
      ),
      permissionChanges,
      verdicts,
    });
  }

  /** A second answer, or one to a question that was withdrawn, goes nowhere. */
  answer(nativeRequest: string, { allow, reason }: GateAnswer): void {
    const question = this.held.get(nativeRequest);
    if (!question) return;
    this.held.delete(nativeRequest);
    if (question.call) question.call.allowed = allow;
    question.reply({ allow: allow && question.call !== null, reason: reason || 'The call was denied.' });
  }

  withdraw(isMeant: (question: HeldQuestion) => boolean): void {
    for (const [nativeRequest, question] of this.held) {
      if (!isMeant(question)) continue;
      this.held.delete(nativeRequest);
      this.emit({ type: 'decision-withdrawn', nativeRequest });
    }
  }
}
