import OpenAI from 'openai';
import type { Answer, Endpoint, Provider } from './provider.js';

const ENDINGS: Partial<Record<string, Answer['ending']>> = {
  stop: 'whole',
  content_filter: 'refused',
  length: 'cut-off',
};

/** Speaks Chat Completions, which compatible servers have and the newer Responses API they often lack. */
export function openProvider(endpoint: Endpoint): Provider {
  const client = new OpenAI({ ...endpoint, maxRetries: 0 });
  return {
    statusInAnyCase: false,
    async ask({ model, system, messages, schema, maxTokens, timeoutMs, signal }) {
      const chunks = await client.chat.completions.create(
        {
          model,
          max_completion_tokens: maxTokens,
          messages: [{ role: 'system', content: system }, ...messages],
          response_format: { type: 'json_schema', json_schema: { name: 'payload', strict: true, schema } },
          stream: true,
          stream_options: { include_usage: true },
        },
        { signal, timeout: timeoutMs },
      );
      return gather(chunks);
    },
  };
}

/** The SDK's own collector throws on a cut-off or filtered answer, and with it loses the usage. */
async function gather(chunks: AsyncIterable<OpenAI.ChatCompletionChunk>): Promise<Answer> {
  const seen = { text: '', refusal: '', finish: '', model: '' };
  let usage: Answer['usage'];
  for await (const { choices, model, usage: counted } of chunks) {
    const [choice] = choices;
    seen.text += choice?.delta.content ?? '';
    seen.refusal += choice?.delta.refusal ?? '';
    seen.finish = choice?.finish_reason ?? seen.finish;
    seen.model ||= model;
    if (counted) usage = { input_tokens: counted.prompt_tokens, output_tokens: counted.completion_tokens };
  }
  const { text, refusal, finish, model } = seen;
  if (!finish) throw new Error('The answer ended with no finish reason.');
  // A model's own refusal ends with `stop`, like a whole answer.
  return {
    ending: refusal ? 'refused' : (ENDINGS[finish] ?? 'unfit'),
    text: refusal || text,
    finish,
    model,
    usage,
  };
}
