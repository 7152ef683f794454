import { DATA_SCHEMAS } from '../../../apps/server/sockets/frame-reader.js';
import {
  CLOSE_CODES,
  ExecutionEvent,
  REASONS,
  recordSchemas,
  StreamControl,
} from '../../../libs/contracts/index.js';
import { commandSurface } from './command.js';
import { Declarations } from './declarations.js';
import { routeSurface } from './routes.js';
import { noteSchema, noteShapes } from './schemas.js';
import { note, type Surface, type Surfaces } from './surface.js';

const CLIENT = 'libs/client/index.ts';
const FRAMES = 'libs/contracts/frames.ts';

export async function presentSurfaces(serverUrl: string): Promise<Surfaces> {
  const openapi = await routeSurface(serverUrl);
  const declarations = new Declarations([CLIENT, FRAMES]);
  const client: Surface = {};
  for (const [name, schema] of Object.entries(declarations.exportsOf(CLIENT)))
    noteSchema(client, name, schema, 'received');
  return { openapi, frames: frameSurface(declarations), command: await commandSurface(), client };
}

function frameSurface(declarations: Declarations): Surface {
  const surface: Surface = {};
  for (const [event, schema] of Object.entries(DATA_SCHEMAS))
    noteShapes(surface, `/ws from client[${event}].data`, [schema], 'sent');
  noteSchema(surface, '/ws from server', declarations.exportsOf(FRAMES)['type ServerFrame']!, 'received');
  noteShapes(surface, 'record', Object.values(recordSchemas), 'received');
  noteSchema(surface, '/events', { anyOf: [ExecutionEvent, StreamControl] }, 'received');
  for (const code of Object.values(CLOSE_CODES)) note(surface, `close code ${code}`);
  for (const code of Object.keys(REASONS)) note(surface, `reason code ${code}`);
  return surface;
}
