import './tools.css';
import type { ReactNode } from 'react';
import { Revealed } from '../ui/revealed.js';
import { Diff } from './diff.js';
import type { ToolCall } from './tool-call.js';

/** Every argument, whole, and in the order of its characters. */
export function CallDetails({ call: { command, path, edits, others } }: { call: ToolCall }): ReactNode {
  return (
    <div className="call exact">
      {command !== undefined && (
        <pre className="command">
          <Revealed text={command} />
        </pre>
      )}
      {path !== undefined && (
        <pre className="path">
          <Revealed text={path} />
        </pre>
      )}
      {edits.map((edit, index) => (
        <Diff key={index} {...edit} />
      ))}
      {others.map(([name, value]) => (
        <pre key={name}>
          <span className="muted">
            <Revealed text={name} />:{' '}
          </span>
          <Revealed text={value} />
        </pre>
      ))}
    </div>
  );
}
