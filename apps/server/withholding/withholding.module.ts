import { Global, Module } from '@nestjs/common';
import { MaskedBlobs } from './masked-blobs.js';
import { OutgoingMask } from './outgoing-mask.js';
import { WithholdingsController } from './withholdings.controller.js';

@Global()
@Module({
  controllers: [WithholdingsController],
  providers: [MaskedBlobs, OutgoingMask],
  exports: [MaskedBlobs, OutgoingMask],
})
export class WithholdingModule {}
