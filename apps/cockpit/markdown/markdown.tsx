import './markdown.css';
import { memo, useDeferredValue, type ReactNode } from 'react';
import { CrashGuard } from '../screen/crash-guard.js';
import { onDemand } from '../ui/on-demand.js';

/** Past this, parsing would hold up the page at every delta. */
const MAX_PARSED_CHARACTERS = 100_000;

const ParsedMarkdown = onDemand(() => import('./parsed-markdown.js'));
export const preloadMarkdown = ParsedMarkdown.preload;

export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  const shown = useDeferredValue(text);
  const plain = <p className="verbatim">{shown}</p>;
  return (
    <div className="markdown">
      <CrashGuard fallback={plain}>
        {shown.length > MAX_PARSED_CHARACTERS ? plain : <ParsedMarkdown text={shown} whileLoading={plain} />}
      </CrashGuard>
    </div>
  );
});
