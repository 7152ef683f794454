import fastifyStatic from '@fastify/static';
import { Module, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyInstance } from 'fastify';
import { ASSETS_FOLDER } from './built-files.js';
import { CockpitController } from './cockpit.controller.js';

@Module({ controllers: [CockpitController] })
export class CockpitModule implements OnModuleInit {
  constructor(private readonly http: HttpAdapterHost) {}

  onModuleInit(): void {
    this.http.httpAdapter.getInstance<FastifyInstance>().register(fastifyStatic, {
      root: ASSETS_FOLDER,
      prefix: '/cockpit/assets/',
      decorateReply: false,
      index: false,
      preCompressed: true,
      immutable: true,
      maxAge: '365d',
    });
  }
}
