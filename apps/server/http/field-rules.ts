import { applyDecorators } from '@nestjs/common';
import { ApiProperty } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsIn, IsInt, IsString, Matches, Max, Min, ValidateBy, ValidateIf } from 'class-validator';

interface Presence {
  optional?: boolean;
}

/** Each rule both validates a DTO's field and describes it in OpenAPI, so that the two cannot drift apart. */
function field(
  schema: object,
  { optional = false }: Presence,
  ...rules: PropertyDecorator[]
): PropertyDecorator {
  const presence = optional ? [ValidateIf((_dto, value) => value !== undefined)] : [];
  return applyDecorators(ApiProperty({ ...schema, required: !optional }), ...presence, ...rules);
}

export function PatternField(
  pattern: RegExp,
  options: Presence & { message?: string } = {},
): PropertyDecorator {
  const rule = Matches(pattern, { message: options.message });
  return field({ type: 'string', pattern: pattern.source }, options, rule, IsString());
}

/** Length is in code points, as JSON Schema counts it. */
export function TextField(minLength: number, maxLength: number, presence: Presence = {}): PropertyDecorator {
  const validate = (value: unknown): boolean =>
    typeof value === 'string' && value.length >= minLength && Array.from(value).length <= maxLength;
  const defaultMessage = (): string => `$property must be text of ${minLength} to ${maxLength} characters`;
  return field(
    { type: 'string', minLength, maxLength },
    presence,
    ValidateBy({ name: 'text', validator: { validate, defaultMessage } }),
  );
}

export function ChoiceField(
  choices: readonly (string | boolean)[],
  presence: Presence = {},
): PropertyDecorator {
  return field({ type: typeof choices[0], enum: [...choices] }, presence, IsIn(choices));
}

/** For a query, where a number arrives as text. */
export function IntegerParameter(minimum: number, maximum: number): PropertyDecorator {
  return field(
    { type: 'integer', minimum, maximum },
    { optional: true },
    Type(() => Number),
    Min(minimum),
    Max(maximum),
    IsInt(),
  );
}
