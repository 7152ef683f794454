import * as contract from '../../libs/contracts/index.js';
import type { DocumentSource } from './schema-document.js';

const GENERATED = 'Generated from libs/contracts by `npm run schemas`.';
const { ExecutionDiagnostic, ExecutionError, ExecutionEvent, ReportedView: ExecutionView } = contract;
const shared = { ExecutionDiagnostic, ExecutionError, ProgressView: contract.ExecutionProgress };

export const reportInput: DocumentSource = {
  file: 'report-input.schema.json',
  title: 'ReportInput',
  description: `The body of POST /api/v1/executions/report. ${GENERATED}`,
  root: contract.ReportInput,
  definitions: { ExecutionEvent, ...shared },
};

export const reportAnswer: DocumentSource = {
  file: 'report-answer.schema.json',
  title: 'ReportAnswer',
  description: `The answer of POST /api/v1/executions/report. ${GENERATED}`,
  root: contract.ReportAnswer,
  definitions: { ExecutionView, StepView: contract.ExecutionStep, ...shared },
};
