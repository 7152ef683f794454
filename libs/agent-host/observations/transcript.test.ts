import fc from 'fast-check';
import { ID_PATTERN, MAX_PART_CODE_UNITS, textOf, type Observation } from '../../contracts/index.js';
import { toolId } from '../ids.js';
import { SecretMask } from './secret-mask.js';
import { Transcript } from './transcript.js';

const SECRET = 'sk-"quoted"-sk';

function record(write: (transcript: Transcript) => void, secrets = [SECRET, 'short']) {
  const seen: Observation[] = [];
  write(new Transcript((observation) => seen.push(observation), new SecretMask(secrets)));
  return {
    seen,
    deltas: seen.flatMap((observation) => ('text' in observation ? [observation.text] : [])),
    blocks: seen.flatMap((observation) => ('content' in observation ? observation.content : [])),
  };
}

describe('masking', () => {
  it('streams the same text as it ends with, however that is cut into deltas', () => {
    const words = fc.array(fc.constantFrom(SECRET, 'sk-', 's', '😀', ' short ', '\n'));
    const property = fc.property(words, fc.integer({ min: 1, max: 20 }), (parts, size) => {
      const text = parts.join('');
      const { deltas, blocks } = record((transcript) => {
        for (let at = 0; at < text.length; at += size)
          transcript.streamText(0, 'text', text.slice(at, at + size));
        transcript.endAssistant([{ type: 'text', text }], 'entry');
      });
      const masked = text.replaceAll(SECRET, '[masked]');
      expect([deltas.join(''), blocks.map(textOf).join('')]).toEqual([masked, masked]);
      expect(deltas.every((delta) => delta.isWellFormed())).toBe(true);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('masks both halves of a secret that is cut between two blocks, in any deltas', () => {
    const key = 'Q0123456789abcdefghijklmnopqrstuv';
    const property = fc.property(
      fc.integer({ min: 1, max: key.length - 1 }),
      fc.integer({ min: 1, max: 40 }),
      (cut, size) => {
        const texts = [`< ${key.slice(0, cut)}`, `${key.slice(cut)} >`];
        const { deltas, blocks } = record(
          (transcript) => {
            texts.forEach((text, block) => {
              for (let at = 0; at < text.length; at += size)
                transcript.streamText(block, 'text', text.slice(at, at + size));
            });
            transcript.endAssistant(
              texts.map((text) => ({ type: 'text', text })),
              'entry',
            );
          },
          [key],
        );
        const shown = (half) => (half.length < 8 ? half : '[masked]');
        const masked = `< ${shown(key.slice(0, cut))}${shown(key.slice(cut))} >`;
        expect([deltas.join(''), blocks.map(textOf).join('')]).toEqual([masked, masked]);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('masks the start of a secret at which an answer was cut off', () => {
    const { deltas } = record((transcript) => {
      transcript.streamText(0, 'thinking', `So: ${SECRET.slice(0, -1)}`);
      transcript.abandonOpenMessages();
    });
    expect(deltas).toEqual(['So: ', '[masked]']);
  });

  it('masks a secret that lies across two parts of a long message', () => {
    const { blocks } = record((transcript) =>
      transcript.addNotice('x'.repeat(MAX_PART_CODE_UNITS - 5) + SECRET),
    );
    expect(blocks.map(textOf).join('').slice(-9)).toBe('x[masked]');
  });

  it('finds a secret that JSON escapes, and one that contains another', () => {
    const input = { list: [`a ${SECRET}-longer`], [SECRET]: 1 };
    const { blocks } = record(
      (transcript) => transcript.endAssistant([{ type: 'tool-call', call: { id: 'c' }, input }], 'entry'),
      [SECRET, `${SECRET}-longer`],
    );
    expect(blocks.map(textOf)).toEqual(['{"list":["a [masked]"],"[masked]":1}']);
  });

  it('turns cumulative output into suffixes, and replaces it once its start is gone', () => {
    const { seen } = record((transcript) => {
      const call = transcript.calls.find({ id: 'c' });
      for (const output of ['', 'a sk-"q', `a ${SECRET}\n`, 'tail'])
        transcript.streamToolOutput(call, output);
    });
    expect(seen.slice(1)).toMatchObject([
      { mode: 'append', text: 'a ' },
      { mode: 'append', text: '[masked]\n' },
      { mode: 'replace', text: 'tail' },
    ]);
  });
});

describe('ids', () => {
  const call = { type: 'tool-call', call: { id: 'same|id', name: 'bash' }, input: {} } as const;
  const result = { text: '', isError: false, outcome: 'completed', nativeEntry: 'entry' } as const;

  it('pairs results with calls that share an id, passing over the call of a failed answer', () => {
    const { blocks } = record((transcript) => {
      transcript.endAssistant([call], 'failed');
      transcript.endAssistant([call, call], 'retried');
      transcript.endTool(transcript.calls.find(call.call), result);
      transcript.endTool(transcript.calls.find(call.call), result);
    });
    const ids = blocks.map((block) => ('call' in block ? block.call : ''));
    expect(new Set(ids).size).toBe(3);
    expect(ids.slice(3)).toEqual(ids.slice(1, 3));
  });

  it('opens new messages after a retry has closed the old ones', () => {
    const { seen } = record((transcript) => {
      for (const attempt of ['first', 'second']) {
        transcript.streamText(0, 'text', attempt);
        transcript.startTool(transcript.calls.find(call.call));
        transcript.retry('429', 1, 3, 0);
      }
    });
    expect(
      new Set(seen.flatMap((observation) => ('message' in observation ? observation.message : []))).size,
    ).toBe(4);
  });

  it('makes an id of any tool name', () => {
    expect(toolId('mcp__files__read')).toBe('mcp__files__read');
    for (const name of ['', '_x', 'no such/tool', '😀', 'x'.repeat(500)])
      expect(toolId(name)).toMatch(ID_PATTERN);
  });
});

it.each([0, 1])('keeps an emoji on every fragment boundary whole (offset %i)', (offset) => {
  const text = 'x'.repeat(offset) + '😀'.repeat(MAX_PART_CODE_UNITS * 2);
  const { blocks, seen } = record((transcript) => transcript.addNotice(text));
  expect(blocks.map(textOf).join('') === text).toBe(true);
  expect(blocks.every((block) => textOf(block).isWellFormed())).toBe(true);
  expect(seen.findIndex((part) => 'lastPart' in part && part.lastPart)).toBe(seen.length - 1);
});
