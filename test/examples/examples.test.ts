import { resolve } from 'node:path';
import { Stage } from '../support/stage.js';
import { exerciseExamples } from './exercise-examples.js';

const stage = new Stage({ flags: ['--no-worker'] });

it('subscribes, reports and replays', () => exerciseExamples(stage, resolve('examples')));
