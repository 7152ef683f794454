import { SubjectModule } from '../event-sourcing/index.js';
import { Certifier } from './certifier.js';
import { Eraser } from './eraser.js';
import { ErasureRoutes } from './erasure.routes.js';
import { Extents } from './extents.js';
import { Planner } from './planner.js';

@SubjectModule(Extents, Certifier, Eraser, Planner, ErasureRoutes)
export class ErasureModule {}
