import Anthropic from '@anthropic-ai/sdk';
import type { Answer, Endpoint, Provider } from './provider.js';

/** Only after `end_turn` is the text sure to match the schema. */
const ENDINGS: Partial<Record<Anthropic.StopReason, Answer['ending']>> = {
  end_turn: 'whole',
  refusal: 'refused',
  max_tokens: 'cut-off',
  model_context_window_exceeded: 'cut-off',
};

export function openProvider(endpoint: Endpoint): Provider {
  const client = new Anthropic({ ...endpoint, authToken: null, maxRetries: 0 });
  return {
    statusInAnyCase: true,
    async ask({ model, system, messages, schema, maxTokens, timeoutMs, signal }) {
      const stream = client.messages.stream(
        {
          model,
          system,
          max_tokens: maxTokens,
          messages,
          output_config: { format: { type: 'json_schema', schema } },
        },
        { signal, timeout: timeoutMs },
      );
      return answerOf(await stream.finalMessage());
    },
  };
}

function answerOf({ content, stop_reason: finish, stop_details, model, usage }: Anthropic.Message): Answer {
  if (finish === null) throw new Error('The answer ended with no stop reason.');
  const text = content.map((block) => (block.type === 'text' ? block.text : '')).join('');
  // `input_tokens` leaves out what the cache wrote or served.
  const cached = (usage.cache_creation_input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0);
  return {
    ending: ENDINGS[finish] ?? 'unfit',
    text: stop_details?.explanation ?? text,
    finish,
    model,
    usage: { input_tokens: usage.input_tokens + cached, output_tokens: usage.output_tokens },
  };
}
