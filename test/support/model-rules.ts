// What the providers' APIs refuse, from their documented limits and the errors that they give.

export interface Rejection {
  status: number;
  type: string;
  message: string;
}

interface Block {
  type: string;
  text?: string;
  id?: string;
  tool_use_id?: string;
  is_error?: boolean;
  signature?: string;
  cache_control?: object;
  content?: string | Block[];
  source?: { media_type: string; data: string };
}

interface Schema {
  type?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: unknown;
}

interface Body {
  model?: string;
  max_tokens?: number;
  system?: string | Block[];
  tools?: { name: string; cache_control?: object }[];
  messages?: { role: string; content: string | Block[] }[];
  output_config?: { format?: { schema: Schema } };
  response_format?: { json_schema?: { strict?: boolean; schema: Schema } };
}

const MAX_REQUEST_BYTES = 32_000_000;
const MAX_IMAGE_BYTES = 5 * 1024 * 1024;
const MAX_IMAGES = 100;
const NAME = /^[\w-]{1,128}$/;
const UNSUPPORTED_KEYWORDS = ['minLength', 'maxLength', 'minimum', 'maximum', 'multipleOf', 'maxItems'];
const SIGNATURES = {
  'image/png': /^\x89PNG\r\n/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF[^]{4}WEBP/,
};

/** `ownIds` are call ids that a script made the model give, as a gateway might. It takes those back as they are. */
export function anthropicRejection(wire: string, ownIds = new Set<string>()): Rejection | undefined {
  if (Buffer.byteLength(wire) > MAX_REQUEST_BYTES)
    return { status: 413, type: 'request_too_large', message: 'Request exceeds the maximum size' };
  return firstOf(wire, (body) => anthropicProblems(body, ownIds));
}

export function openAiRejection(wire: string): Rejection | undefined {
  return firstOf(wire, function* ({ model, messages, response_format: format }) {
    if (!model || !messages?.length) yield 'Missing required parameter';
    if (!format?.json_schema?.strict) return;
    for (const { type, properties = {}, required = [], ...rest } of withNested(format.json_schema.schema)) {
      if (type === 'object' && rest.additionalProperties !== false)
        yield "Invalid schema: 'additionalProperties' is required to be supplied and to be false";
      if (Object.keys(properties).some((key) => !required.includes(key)))
        yield "Invalid schema: 'required' is required to be an array including every key in properties";
    }
  });
}

function firstOf(wire: string, problemsOf: (body: Body) => Iterable<string>): Rejection | undefined {
  let isWellFormed = true;
  const body = JSON.parse(wire, (_, value) => {
    if (typeof value === 'string') isWellFormed &&= value.isWellFormed();
    return value;
  });
  const [message] = isWellFormed ? problemsOf(body) : ['The request body is not valid JSON: lone surrogate'];
  return message ? { status: 400, type: 'invalid_request_error', message } : undefined;
}

function* anthropicProblems(body: Body, ownIds: Set<string>): Iterable<string> {
  const { model, max_tokens: maxTokens = 0, system = [], tools = [], messages = [] } = body;
  if (!model || maxTokens < 1 || messages.length === 0) yield 'model, max_tokens, messages: Field required';
  if (tools.some(({ name }) => !NAME.test(name))) yield `tools: name should match pattern '${NAME.source}'`;
  if (new Set(tools.map(({ name }) => name)).size < tools.length) yield 'tools: Tool names must be unique.';

  const placed = messages.flatMap(({ content }, index) => withPaths(content, `messages.${index}.content`));
  const blocks = placed.map(([, block]) => block);
  if ([...blocksOf(system), ...tools, ...blocks].filter((each) => each.cache_control).length > 4)
    yield 'A maximum of 4 blocks with cache_control may be provided.';
  const images = blocks.filter(({ type }) => type === 'image').length;
  if (images > MAX_IMAGES) yield `too much media: 0 document pages + ${images} images > ${MAX_IMAGES}`;

  for (const [index, { role, content }] of messages.entries())
    if (content.length === 0 && role !== 'system')
      yield `messages.${index}: all messages must have non-empty content`;
  for (const [path, { type, text, signature, is_error: isError, content, source }] of placed) {
    if (type === 'text' && !text) yield 'messages: text content blocks must be non-empty';
    if (type === 'text' && !text?.trim())
      yield 'messages: text content blocks must contain non-whitespace text';
    if (type === 'thinking' && !signature) yield `${path}: Invalid \`signature\` in \`thinking\` block`;
    if (isError && !content?.length) yield `${path}: content cannot be empty if \`is_error\` is true`;
    const problem = type === 'image' && imageProblem(source!, images);
    if (problem) yield `${path}.image.source.base64: ${problem}`;
  }
  if (messages.at(-1)?.role === 'assistant') yield 'The conversation must end with a user message.';
  yield* pairingProblems(messages, ownIds);

  for (const schema of withNested(body.output_config?.format?.schema)) {
    if (schema.type === 'object' && schema.additionalProperties !== false)
      yield "output_config.format.schema: 'additionalProperties' must be explicitly set to false";
    for (const keyword of UNSUPPORTED_KEYWORDS)
      if (keyword in schema) yield `output_config.format.schema: property '${keyword}' is not supported`;
  }
}

function* pairingProblems(messages: Required<Body>['messages'], ownIds: Set<string>): Iterable<string> {
  // Neighbouring messages of one role count as one.
  const turns: { role: string; blocks: Block[] }[] = [];
  for (const { role, content } of messages) {
    if (turns.at(-1)?.role !== role) turns.push({ role, blocks: [] });
    turns.at(-1)!.blocks.push(...blocksOf(content));
  }
  const seen = new Set<string>();
  let awaited: string[] = [];
  for (const { blocks } of [...turns, { blocks: [] }]) {
    for (const { type, tool_use_id: id = '' } of blocks) {
      if (type !== 'tool_result' && awaited.length > 0) break;
      if (type !== 'tool_result' || ownIds.has(id)) continue;
      if (awaited.includes(id)) awaited.splice(awaited.indexOf(id), 1);
      else yield `messages: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}`;
    }
    if (awaited.length > 0)
      yield `messages: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${awaited}`;
    awaited = blocks.flatMap(({ type, id = '' }) => (type === 'tool_use' && !ownIds.has(id) ? id : []));
    for (const id of awaited) {
      if (!NAME.test(id)) yield `messages: tool_use.id: String should match pattern '${NAME.source}'`;
      if (seen.has(id)) yield 'messages: `tool_use` ids must be unique';
      seen.add(id);
    }
  }
}

function imageProblem({ media_type: declared, data }: Required<Block>['source'], count: number) {
  if (!(declared in SIGNATURES)) return `media_type: Input should be ${Object.keys(SIGNATURES).join(', ')}`;
  if (data.length > MAX_IMAGE_BYTES)
    return `image exceeds 5 MB maximum: ${data.length} bytes > ${MAX_IMAGE_BYTES} bytes`;
  const bytes = Buffer.from(data, 'base64');
  const [actual] =
    Object.entries(SIGNATURES).find(([, sign]) => sign.test(bytes.toString('latin1', 0, 12))) ?? [];
  if (!actual || (actual === 'image/png' && !bytes.includes('IEND'))) return 'Could not process image';
  if (actual !== declared) return `Image does not match the provided media type ${declared}`;
  const side = actual === 'image/png' ? Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) : 0;
  if (side > 8000) return 'At least one of the image dimensions exceed max allowed size: 8000 pixels';
  if (side > 2000 && count > 20)
    return 'At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels';
  return undefined;
}

function blocksOf(content: string | Block[]): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

function withPaths(content: string | Block[], path: string): [string, Block][] {
  return blocksOf(content).flatMap((block, index): [string, Block][] => [
    [`${path}.${index}`, block],
    ...(Array.isArray(block.content) ? withPaths(block.content, `${path}.${index}.tool_result.content`) : []),
  ]);
}

function withNested(schema: Schema | undefined): Schema[] {
  return schema ? [schema, ...Object.values(schema.properties ?? {}).flatMap(withNested)] : [];
}
