import { SubjectModule } from '../event-sourcing/index.js';
import { MaskedBlobs, OutgoingMask } from './withheld-secrets.js';

@SubjectModule(OutgoingMask, MaskedBlobs)
export class WithholdingModule {}
