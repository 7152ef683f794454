import fc from 'fast-check';
import { SlidingTail } from './open-calls.js';

it('keeps the tail in view, in bounded room, for under twice what was printed', () => {
  const piece = fc.string({ unit: fc.constantFrom('a', 'b', '\n'), maxLength: 60, size: 'max' });
  const property = fc.property(fc.array(piece, { maxLength: 60, size: 'max' }), (pieces) => {
    const sliding = new SlidingTail();
    let [printed, shown, sent] = ['', '', 0];
    for (const text of pieces) {
      printed += text;
      const tail = printed.slice(-50);
      const update = sliding.advance(tail);
      if (update) shown = (update.mode === 'append' ? shown : '') + update.text;
      sent += update?.text.length ?? 0;
      expect([shown.endsWith(tail), shown.length <= 200]).toEqual([true, true]);
    }
    expect(sent).toBeLessThanOrEqual(printed.length * 2);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
