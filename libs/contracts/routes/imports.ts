import { CatalogueItem } from '../chat/control.js';
import {
  BlobChunk,
  BlobName,
  ContinueRequest,
  ImportBatch,
  ImportOutline,
  ImportProgress,
  ImportSource,
} from '../imports.js';
import { GRANTEES, MEMBERS } from '../roles.js';
import { Nothing, tagged } from './route.js';

export const IMPORT_ROUTES = tagged('Imports', {
  'POST imports': {
    roles: MEMBERS,
    summary: 'Begin the import of a history, or learn how far it has come',
    body: ImportSource,
    bodyName: 'source',
    answer: ImportProgress,
    storesContent: true,
  },
  'POST imports/:id/blobs/:name': {
    roles: MEMBERS,
    summary: 'Store the next piece of a blob that a batch will name',
    params: { name: BlobName },
    body: BlobChunk,
    bodyName: 'chunk',
    answer: Nothing,
    storesContent: true,
  },
  'POST imports/:id/batches': {
    roles: MEMBERS,
    summary: 'Add the next entries to an import of your own',
    body: ImportBatch,
    bodyName: 'batch',
    answer: ImportProgress,
    storesContent: true,
  },
  'GET conversations/:id/outline': {
    roles: GRANTEES,
    summary: "List an imported conversation's branches, and the parent and subagents that you may see",
    answer: ImportOutline,
  },
  'POST conversations/:id/continuation': {
    roles: MEMBERS,
    summary:
      'Make an imported conversation live, as its creator or an admin, and answer once its harness is ready or has failed',
    body: ContinueRequest,
    answer: CatalogueItem,
    storesContent: true,
  },
});
