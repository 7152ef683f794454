import './markdown.css';
import { lazy, memo, Suspense, useDeferredValue, type ReactNode } from 'react';
import { CrashGuard } from '../shell/crash-guard.js';

/** Past this, parsing would hold up the page at every delta. */
const MAX_PARSED_CHARACTERS = 100_000;

export const loadMarkdown = (): Promise<typeof import('./parsed-markdown.js')> =>
  import('./parsed-markdown.js');
const ParsedMarkdown = lazy(loadMarkdown);

export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  const shown = useDeferredValue(text);
  const plain = <p className="verbatim">{shown}</p>;
  return (
    <div className="markdown">
      <CrashGuard fallback={plain}>
        <Suspense fallback={plain}>
          {shown.length > MAX_PARSED_CHARACTERS ? plain : <ParsedMarkdown text={shown} />}
        </Suspense>
      </CrashGuard>
    </div>
  );
});
