import { join } from 'node:path';
import type { Answers, Asked } from '../../../contracts/index.js';
import { proposal } from '../../observations/gate.js';
import type { ControlRequest } from './frames.js';

/** It comes with every seat, and works only in plan mode. */
export const PLAN_TOOL = 'ExitPlanMode';

export const PLANS_FOLDER = 'plans';

/** The folder is new for each run, and a resumed Claude Code does not say so. */
export function planReminder(configFolder: string): string {
  return `<system-reminder>Whatever was said earlier, your plan file belongs in ${join(configFolder, PLANS_FOLDER)}, under the same name.</system-reminder>`;
}

/** Claude Code has checked it against its tool's schema. */
interface QuestionsInput {
  questions?: {
    question: string;
    multiSelect?: boolean;
    options?: { label: string; description?: string }[];
  }[];
}

export function askedBy({ tool_name: tool, input = {} }: ControlRequest['request']): Asked | undefined {
  if (tool === PLAN_TOOL) return proposal(input);
  const { questions }: QuestionsInput = tool === 'AskUserQuestion' ? (input as QuestionsInput) : {};
  const parts = questions?.map(({ question: text, options = [], multiSelect = false }) => ({
    text,
    options: options.map(({ label, description = '' }) => ({ label, description })),
    multiple: multiSelect,
    free: true,
  }));
  return parts && { parts, plan: null };
}

/** The tool reads the answers from its own input, by the text of each question. */
export function withAnswers({ input }: ControlRequest['request'], answers: Answers): unknown {
  const { questions } = input as QuestionsInput;
  const pairs = questions?.map(({ question }, index) => [question, answers[index]?.join(', ')] as const);
  return pairs && { ...(input as object), answers: Object.fromEntries(pairs) };
}
