import { Module } from '@nestjs/common';
import { SearchController } from './search.controller.js';
import { Searcher } from './searcher.js';

@Module({ controllers: [SearchController], providers: [Searcher] })
export class SearchModule {}
