import type { Asked } from '../../../contracts/index.js';
import type { GateAnswer } from '../../observations/gate.js';
import type { Dialog } from './frames.js';

export const PLAN_TOOL = 'propose_plan';
export const PLANNING_TITLE = 'decklog-planning';

const [YES, NO] = ['Yes', 'No'];

/** An extension's dialog. */
export function askedBy({
  method,
  title,
  message,
  placeholder,
  prefill,
  options = [],
}: Omit<Dialog, 'type' | 'id'>): Asked {
  const labels = method === 'confirm' ? [YES, NO] : options;
  const part = {
    text: [title, message, placeholder, prefill].filter(Boolean).join('\n\n'),
    options: labels.map((label) => ({ label: String(label), description: '' })),
    multiple: false,
    free: method === 'input' || method === 'editor',
  };
  return { parts: [part], plan: null };
}

export function responseTo(method: string, { answers }: GateAnswer): object {
  const value = answers?.[0]?.[0];
  if (value === undefined) return { cancelled: true };
  return method === 'confirm' ? { confirmed: value === YES } : { value };
}

/** Runs inside pi, which has no plan mode. It only tells the model, and offers it the tool that the gate puts to a person. */
export const PLAN_EXTENSION = `
const NEWS = {
  true: '<system-reminder>Plan mode is on. You can only read, and every other call is denied. Look into the request, and then call ${PLAN_TOOL}.</system-reminder>',
  false: '<system-reminder>Plan mode is off. You may change things again.</system-reminder>',
};

export default function (pi) {
  pi.registerTool({
    name: '${PLAN_TOOL}',
    label: 'Propose a plan',
    description: 'Show your plan to the person in control. If they accept it, plan mode ends and you carry it out.',
    parameters: { type: 'object', properties: { plan: { type: 'string', description: 'In Markdown.' } }, required: ['plan'] },
    execute: async () => ({ content: [{ type: 'text', text: 'The plan is accepted, and plan mode is off. Carry it out.' }] }),
  });

  async function follow(ui) {
    const planning = (await ui.input('${PLANNING_TITLE}')) === 'true';
    const others = pi.getActiveTools().filter((name) => name !== '${PLAN_TOOL}');
    if (planning !== pi.getActiveTools().includes('${PLAN_TOOL}'))
      pi.setActiveTools(planning ? [...others, '${PLAN_TOOL}'] : others);
    return planning;
  }
  pi.on('turn_end', async (_, { ui }) => void (await follow(ui)));
  pi.on('before_agent_start', async (_, { ui, sessionManager }) => {
    const planning = await follow(ui);
    const told = sessionManager.getBranch().findLast(({ customType }) => customType === '${PLANNING_TITLE}');
    if (planning || told?.content === NEWS.true)
      return { message: { customType: '${PLANNING_TITLE}', content: NEWS[planning], display: false } };
  });
}
`;
