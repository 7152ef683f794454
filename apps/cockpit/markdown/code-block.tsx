import type { ReactNode } from 'react';
import { CopyButton } from '../ui/copy-button.js';
import { onDemand } from '../ui/on-demand.js';

const MAX_HIGHLIGHTED_CHARACTERS = 20_000;
const Highlighted = onDemand(() => import('./highlighted.js'));

export function CodeBlock({ code, language }: { code: string; language?: string }): ReactNode {
  return (
    <div className="code-block">
      <div className="code-head">
        <span className="clipped">{language ?? 'text'}</span>
        <CopyButton text={code} label="Copy code" />
      </div>
      <pre tabIndex={0}>
        {language === undefined || code.length > MAX_HIGHLIGHTED_CHARACTERS ? (
          code
        ) : (
          <Highlighted code={code} language={language} whileLoading={code} />
        )}
      </pre>
    </div>
  );
}
