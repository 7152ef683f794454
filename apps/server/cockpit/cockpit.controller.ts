import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { Controller, Get, Redirect, Res } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { DecklogError } from '../../../libs/contracts/index.js';
import { Route } from '../http/route.js';
import { NONCE_PLACEHOLDER, PAGE_FILE } from './built-files.js';
import { contentSecurityPolicy } from './content-security-policy.js';

@ApiExcludeController()
@Controller()
export class CockpitController {
  @Get()
  @Redirect('/cockpit')
  @Route('public', 'Lead to the cockpit')
  root(): object {
    return {};
  }

  @Get(['cockpit', 'cockpit/*'])
  @Route('public', 'The one page behind every address of the cockpit')
  async page(@Res() reply: FastifyReply): Promise<void> {
    const page = await readFile(PAGE_FILE, 'utf8').catch((cause: unknown) => {
      throw new DecklogError('unavailable', 'The cockpit is not built.', 'Run "npm run build".', { cause });
    });
    const nonce = randomBytes(16).toString('base64');
    await reply
      .header('content-security-policy', contentSecurityPolicy(nonce))
      .header('cross-origin-opener-policy', 'same-origin')
      .type('text/html; charset=utf-8')
      .send(page.replaceAll(NONCE_PLACEHOLDER, nonce));
  }
}
