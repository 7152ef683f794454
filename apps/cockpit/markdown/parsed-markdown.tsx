import { ImageOff } from 'lucide-react';
import { memo, type ComponentProps, type ReactNode } from 'react';
import ReactMarkdown, { type Components, type ExtraProps } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { CodeBlock } from './code-block.js';

const PLUGINS = [remarkGfm];

/** Only whole web and mail addresses are links. A relative one would lead into Decklog's own routes. */
function OutwardLink({ href = '', children }: ComponentProps<'a'>): ReactNode {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

/** Fetching an address that a model wrote would let it send data to anyone. */
function UnloadedImage({ src, alt }: ComponentProps<'img'>): ReactNode {
  return (
    <span className="unloaded-image">
      <ImageOff aria-hidden /> <OutwardLink href={src}>{alt || 'Image'}</OutwardLink> (not loaded)
    </span>
  );
}

function FencedCode({ node }: ExtraProps): ReactNode {
  const code = node?.children[0];
  if (code?.type !== 'element') return null;
  const text = code.children.map((child) => (child.type === 'text' ? child.value : '')).join('');
  const language = /language-(\S+)/.exec(String(code.properties.className))?.[1];
  return <CodeBlock code={text.replace(/\n$/, '')} language={language} />;
}

const COMPONENTS: Components = {
  a: OutwardLink,
  img: UnloadedImage,
  pre: FencedCode,
  h1: 'h2',
  input: ({ checked }) => <input type="checkbox" checked={checked} disabled aria-label="Done" />,
  table: ({ children }) => (
    <div className="table-scroller" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};

export default memo(function ParsedMarkdown({ text }: { text: string }): ReactNode {
  return (
    <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
      {text}
    </ReactMarkdown>
  );
});
