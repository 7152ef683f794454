import { SubjectModule } from '../event-sourcing/index.js';
import { MaskedBlobs, OutgoingMask } from './outgoing-mask.js';

@SubjectModule(OutgoingMask, MaskedBlobs)
export class WithholdingModule {}
