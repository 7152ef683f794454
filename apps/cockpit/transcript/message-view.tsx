import type { ReactNode } from 'react';
import type { Message, MessageBlock, SessionState } from '../../../libs/client/index.js';
import { Markdown } from '../markdown/markdown.js';
import { ToolCard } from '../tools/tool-card.js';
import { Callout } from '../ui/callout.js';
import { Fold, Unfolded } from '../ui/fold.js';
import { Moment } from '../ui/time.js';
import { Attachment } from './attachment.js';
import { Author } from './author.js';
import { callOf, type Rows } from './rows.js';

const SPEAKERS: Record<Message['role'], string> = {
  user: 'Prompt',
  assistant: 'Agent',
  tool: 'Tool',
  compaction: 'Summary',
  notice: 'Notice',
};

interface MessageProps extends Pick<Rows, 'outcomes' | 'nested'> {
  message: Message;
  conversation: string;
  calls: SessionState['calls'];
  isSought: boolean;
}

export function MessageView(props: MessageProps): ReactNode {
  const { message, isSought } = props;
  return (
    <article
      className="message"
      data-role={message.role}
      data-sought={isSought || undefined}
      aria-label={message.parentCall ? 'Subagent' : SPEAKERS[message.role]}
    >
      <Unfolded value={isSought}>
        {message.role === 'tool' ? (
          <>
            <ToolCard
              id={message.id}
              name="Result"
              argumentsText="{}"
              outcome={message}
              mark={props.calls.get(callOf(message) ?? '')}
            />
            <ReturnedFiles conversation={props.conversation} outcome={message} />
          </>
        ) : (
          message.blocks.map((block) => (
            <Block key={`${block.block} ${block.type}`} block={block} {...props} />
          ))
        )}
      </Unfolded>
      {message.role === 'user' && (
        <p className="byline">
          {message.request !== null && <Author conversation={props.conversation} request={message.request} />}
          <Moment at={message.createdAt} />
        </p>
      )}
    </article>
  );
}

function Block({ block, ...props }: MessageProps & { block: MessageBlock }): ReactNode {
  const { message, conversation, outcomes, nested, calls } = props;
  const id = `${message.id} ${block.block}`;
  switch (block.type) {
    case 'text':
    case 'tool-result':
      if (block.text === '') return null;
      if (message.role === 'notice') return <Callout>{block.text}</Callout>;
      return message.role === 'user' ? (
        <p className="prompt verbatim" dir="auto">
          {block.text}
        </p>
      ) : (
        <Markdown text={block.text} />
      );
    case 'thinking':
      if (block.visibility === 'unavailable') return <p className="aside">The model’s thinking is hidden.</p>;
      return (
        <Fold
          id={id}
          className="aside"
          summary={
            <>
              Thinking <span className="clipped">{block.text.slice(0, 200)}</span>
            </>
          }
        >
          <Markdown text={block.text} />
        </Fold>
      );
    case 'compaction':
      return (
        <Fold id={id} className="aside" summary="The agent summarised what came before">
          <Markdown text={block.summary} />
        </Fold>
      );
    case 'tool-call':
      return (
        <>
          <ToolCard
            id={id}
            name={block.name}
            argumentsText={block.argumentsText}
            outcome={outcomes.get(block.call)}
            mark={calls.get(block.call)}
          >
            {nested.get(block.call)?.map((inner) => (
              <MessageView key={inner.id} {...props} message={inner} />
            ))}
          </ToolCard>
          <ReturnedFiles conversation={conversation} outcome={outcomes.get(block.call)} />
        </>
      );
    case 'attachment':
      return <Attachment conversation={conversation} upload={block.attachment} />;
  }
}

function ReturnedFiles({
  conversation,
  outcome,
}: {
  conversation: string;
  outcome: Message | undefined;
}): ReactNode {
  return outcome?.blocks.map(
    (block) =>
      block.type === 'attachment' && (
        <Attachment key={block.block} conversation={conversation} upload={block.attachment} />
      ),
  );
}
