import { Type, type TLiteral, type TObject, type TProperties } from '@sinclair/typebox';
import { closed } from '../chat/primitives.js';

/** One member of a union that is told apart by `type`. */
export function variant<Tag extends string, Fields extends TProperties>(
  type: Tag,
  fields: Fields,
): TObject<{ type: TLiteral<Tag> } & Fields> {
  return closed({ type: Type.Literal(type), ...fields });
}
