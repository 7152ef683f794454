import { Controller, Get, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { UsageReport } from '../../../libs/contracts/usage-report.js';
import { activeGrant } from '../../../libs/conversations/index.js';
import { periodOf, reportUsage } from '../../../libs/usage/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { TextField } from '../http/field-rules.js';
import { GRANTEES, Route } from '../http/route.js';
import { ReadModels } from '../storage/read-models.js';
import { TASK_READERS } from '../tasks/task-roles.js';

class PeriodQuery {
  @TextField(1, 64, { optional: true }) from?: string;
  @TextField(1, 64, { optional: true }) to?: string;
  @TextField(1, 64, { optional: true }) timeZone?: string;
}

@ApiTags('Usage')
@Controller('api/v1/usage')
export class UsageController {
  constructor(private readonly readModels: ReadModels) {}

  @Get()
  @Route(
    GRANTEES,
    'Total the tokens and cost of what you may see, or as an admin of all, from one date to another',
    UsageReport,
  )
  report(@CalledBy() caller: Caller, @Query() query: PeriodQuery): UsageReport {
    const { usage, conversations, tasks } = this.readModels;
    const now = new Date().toISOString();
    const period = periodOf(query, now);
    const spending = period.days.flatMap((day) => usage.spendingOn(day));
    return reportUsage(period, spending, {
      countsAll: caller.role === 'admin',
      titleOf: {
        conversation(id) {
          const conversation = conversations.latest(id)?.conversation;
          const grant = conversation && activeGrant(conversation, caller.id, now);
          return grant?.capabilities.includes('observe') ? conversation?.title : undefined;
        },
        task: (id) => (TASK_READERS.includes(caller.role) ? tasks.latest(id)?.spec.title : undefined),
      },
    });
  }
}
