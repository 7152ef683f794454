import type { ReactNode } from 'react';
import type { ModelChoice, Seat } from '../../../libs/client/index.js';
import { Select } from '../ui/fields.js';

/** What is left as the seat has it follows the seat's settings, should those change. */
export function ModelFields({ seat }: { seat: Seat | undefined }): ReactNode {
  if (!seat?.models) return null;
  return (
    <div className="field-pair" key={seat.id}>
      <Select label="Model" name="model" defaultValue={SEATS_OWN}>
        {seat.models.map((model, index) => (
          <option key={model} value={index === 0 ? SEATS_OWN : model}>
            {model}
          </option>
        ))}
      </Select>
      <Select label="Thinking" name="thinking" defaultValue={SEATS_OWN}>
        <option value={SEATS_OWN}>Default{seat.equipment.thinking && ` (${seat.equipment.thinking})`}</option>
        {seat.thinkingLevels?.map((level) => (
          <option key={level}>{level}</option>
        ))}
      </Select>
    </div>
  );
}

const SEATS_OWN = '-';

export function chosenModel(field: (name: string) => string): ModelChoice {
  const chosen = (name: string): string | undefined =>
    (field(name) !== SEATS_OWN && field(name)) || undefined;
  return { model: chosen('model'), thinking: chosen('thinking') as ModelChoice['thinking'] };
}
