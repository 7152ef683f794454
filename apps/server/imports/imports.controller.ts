import { Body, Controller, Param, Post } from '@nestjs/common';
import { ApiBody, ApiTags } from '@nestjs/swagger';
import {
  BlobChunk,
  BlobName,
  ImportBatch,
  ImportProgress,
  ImportSource,
} from '../../../libs/contracts/imports.js';
import { closed } from '../../../libs/contracts/index.js';
import { requireValid } from '../../../libs/contracts/validation.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { MEMBERS, Route } from '../http/route.js';
import { StoresContent } from '../limits/storage-quota.js';
import { ImportIntake } from './import-intake.js';

@ApiTags('Imports')
@Controller('api/v1/imports')
export class ImportsController {
  constructor(private readonly intake: ImportIntake) {}

  @Post()
  @Route(MEMBERS, 'Begin the import of a history, or learn how far it has come', ImportProgress)
  @ApiBody({ schema: ImportSource as object })
  @StoresContent()
  begin(@CalledBy() caller: Caller, @Body() body: unknown): Promise<ImportProgress> {
    return this.intake.begin(caller, requireValid(ImportSource, body, 'source'));
  }

  @Post(':id/blobs/:name')
  @Route(MEMBERS, 'Store the next piece of a blob that a batch will name', closed({}))
  @ApiBody({ schema: BlobChunk as object })
  @StoresContent()
  async storeChunk(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Param('name') name: string,
    @Body() body: unknown,
  ): Promise<object> {
    await this.intake.storeChunk(
      caller,
      id,
      requireValid(BlobName, name, 'name'),
      requireValid(BlobChunk, body, 'chunk'),
    );
    return {};
  }

  @Post(':id/batches')
  @Route(MEMBERS, 'Add the next entries to an import of your own', ImportProgress)
  @ApiBody({ schema: ImportBatch as object })
  @StoresContent()
  addBatch(
    @CalledBy() caller: Caller,
    @Param('id') id: string,
    @Body() body: unknown,
  ): Promise<ImportProgress> {
    return this.intake.addBatch(caller, id, requireValid(ImportBatch, body, 'batch'));
  }
}
