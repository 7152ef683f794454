import { callTool, type ScriptedModel, type Step } from './scripted-model.js';

// Calls of tools that only Claude Code has.

/** The marker of the turn that the end of background work starts. */
export const WOKEN = '<task-notification>';

export function subagent(
  model: ScriptedModel,
  description: string,
  inBackground: boolean,
  ...steps: Step[]
): Step {
  return callTool('Agent', { description, prompt: model.prompt(...steps), run_in_background: inBackground });
}

export function background(command: string): Step {
  return callTool('Bash', { command, run_in_background: true });
}

export const askAboutPaint = callTool('AskUserQuestion', {
  questions: ['Walls?', 'Doors?'].map((question, index) => ({
    question,
    header: 'Paint',
    options: ['Red', 'Blue'].map((label) => ({ label, description: `A quiet ${label.toLowerCase()}` })),
    multiSelect: index === 0,
  })),
});

export const listTodos = callTool('TodoWrite', {
  todos: Object.entries({ Measure: 'completed', Sand: 'in_progress', Paint: 'pending' }).map(
    ([content, status]) => ({ content, status, activeForm: content }),
  ),
});
