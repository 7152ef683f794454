import { Type } from '@sinclair/typebox';
import { noteSchema } from './schemas.js';
import { breaksBetween } from './surface.js';

const text = Type.String();
const short = (maxLength) => Type.String({ maxLength });
const either = (...values) => Type.Union(values.map((value) => Type.Literal(value)));
const variants = (...tags) => Type.Union(tags.map((tag) => Type.Object({ type: Type.Literal(tag), text })));

it.each([
  ['sent', { a: text }, { a: text, b: Type.Optional(text) }, []],
  ['sent', { a: text }, { a: text, b: text }, ['x: now needs .b']],
  ['sent', { a: text }, { a: Type.Optional(text) }, []],
  ['sent', { a: short(9) }, { a: short(10) }, []],
  ['sent', { a: short(10) }, { a: short(9) }, ['x.a: now needs maxLength 9']],
  ['sent', { a: text }, { a: short(9) }, ['x.a: now needs maxLength 9']],
  ['sent', { a: either('p', 'q') }, { a: either('p', 'r') }, ["x.a: no longer takes 'q'"]],
  ['sent', { a: variants('p') }, { a: variants('p', 'q') }, []],
  ['sent', { a: variants('p', 'q') }, { a: variants('p') }, ['x.a[q]: is gone']],
  ['received', { a: text }, { a: text, b: text }, []],
  ['received', { a: Type.Object({ c: text }), ab: text }, {}, ['x.a: is gone', 'x.ab: is gone']],
  ['received', { a: text }, { a: Type.Optional(text) }, ['x.a: no longer always there']],
  ['received', { a: text }, { a: Type.Union([text, Type.Null()]) }, ['x.a: no longer is string']],
  ['received', { a: either('p') }, { a: either('p', 'q') }, []],
])('tells a break from an addition in what is %s (%#)', (direction, before, after, breaks) => {
  const [kept, now] = [before, after].map((fields) => {
    const surface = {};
    noteSchema(surface, 'x', Type.Object(fields), direction);
    return surface;
  });
  expect(breaksBetween(kept, now)).toEqual(breaks);
});
