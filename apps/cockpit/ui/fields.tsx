import { useId, type ComponentProps, type ReactNode } from 'react';
import {
  FieldError,
  Input,
  Label,
  Text,
  TextArea,
  TextField,
  type TextFieldProps,
} from 'react-aria-components';
import { choose } from './address.js';
import { useKept } from './kept-form.js';

interface FieldProps extends TextFieldProps {
  label: string;
  hint?: string;
  placeholder?: string;
  /** Makes it a text area. */
  rows?: number;
  isCode?: boolean;
}

export function Field({ label, hint, placeholder, rows, isCode, ...field }: FieldProps): ReactNode {
  const defaultValue = useKept(field.name) ?? field.defaultValue;
  const input = {
    className: isCode ? 'input mono' : 'input',
    placeholder,
    ...(isCode && { spellCheck: false, autoCapitalize: 'off' }),
  };
  return (
    <TextField className="field" autoComplete="off" {...field} defaultValue={defaultValue}>
      <Label>{label}</Label>
      {rows ? <TextArea {...input} rows={rows} /> : <Input {...input} />}
      {hint && <Text slot="description">{hint}</Text>}
      <FieldError className="field-error" />
    </TextField>
  );
}

/** The platform's own control, which is the best one on a phone. */
export function Select({ label, ...select }: ComponentProps<'select'> & { label: string }): ReactNode {
  const id = useId();
  const kept = useKept(select.name);
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <select
        id={id}
        className="input"
        {...select}
        defaultValue={select.defaultValue && (kept ?? select.defaultValue)}
      />
    </div>
  );
}

interface FilterProps {
  label: string;
  /** Of the parameter in the address. */
  name: string;
  value: string | undefined;
  options: Record<string, { label: string }>;
  /** The label for choosing none of them. */
  all?: string;
}

export function Filter({ label, name, value = '', options, all }: FilterProps): ReactNode {
  return (
    <select
      className="input filter"
      aria-label={label}
      value={value}
      onChange={({ target }) => choose({ [name]: target.value })}
    >
      {all && <option value="">{all}</option>}
      {Object.entries(options).map(([key, option]) => (
        <option key={key} value={key}>
          {option.label}
        </option>
      ))}
    </select>
  );
}
