import fc from 'fast-check';
import { bodiesOf, eventJson } from '../../libs/executions/projections/history.js';

it('gives any line the JSON that serialising its event would', () => {
  const [id, timestamp] = ['x-20260131T093000Z-0a1b2c3d', '2026-01-31T09:30:00Z'];
  const text = fc.string({
    unit: fc.constantFrom('a', '"', '\\', '\t', '\0', '\ud800', '\udc00', 'é', '\u2028'),
  });
  fc.assert(
    fc.property(fc.array(text), (lines) => {
      const bodies = bodiesOf([{ type: 'execution.log', timestamp, stream: 'stderr', lines }]);
      expect(bodies.map((body, sequence) => eventJson(id, sequence, body))).toEqual(
        lines.map((message, sequence) =>
          JSON.stringify({
            schema_version: '1',
            event_id: `${id}#${sequence}`,
            execution_id: id,
            sequence,
            type: 'execution.log',
            timestamp,
            data: { stream: 'stderr', message },
          }),
        ),
      );
    }),
    { seed: 1 },
  );
});
