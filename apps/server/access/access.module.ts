import { Module } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { AccessGuard } from './access.guard.js';
import { ActorsController } from './actors.controller.js';
import { Actors } from './actors.js';
import { Authenticator } from './authenticator.js';
import { Freshness } from './freshness.js';
import { InvitationsController } from './invitations.controller.js';
import { OpenLoopback } from './open-loopback.js';
import { Origins } from './origins.js';
import { SignInController } from './sign-in.controller.js';
import { StoppedStreamGuard } from './stopped-stream.guard.js';

@Module({
  controllers: [ActorsController, InvitationsController, SignInController],
  providers: [
    Actors,
    Authenticator,
    Freshness,
    Origins,
    OpenLoopback,
    { provide: APP_GUARD, useClass: AccessGuard },
    { provide: APP_GUARD, useClass: StoppedStreamGuard },
  ],
  exports: [Actors, Authenticator, Origins, OpenLoopback],
})
export class AccessModule {}
