import { Type } from '@sinclair/typebox';
import { AllowRule, AllowScope } from '../allow-rules.js';
import { Budget, CapChanges, DailyCaps, Dollars } from '../budgets.js';
import { Grant } from '../chat/control.js';
import { closed, described, Digest, Id, nullable, oneOf } from '../chat/primitives.js';
import { itemsOf } from '../resources.js';
import { ADMINS, CAPABILITIES, GRANTEES } from '../roles.js';
import { ActorId, Expiry, optional, tagged, text } from './route.js';

/** What an agent may spend and do unasked, and who may take part. */
export const ALLOWANCE_ROUTES = {
  ...tagged('Budgets', {
    'GET conversations/:id/budget': {
      roles: GRANTEES,
      summary: 'Get the budget, and what has been spent of it',
      answer: Budget,
    },
    'PUT conversations/:id/budget': {
      roles: GRANTEES,
      summary: 'Set the budget, or with null lift it, as the creator or an admin',
      body: closed({ limitUsd: nullable(Dollars) }, { title: 'BudgetToSet' }),
      answer: Budget,
    },
    'GET caps': {
      roles: GRANTEES,
      summary: "Get your daily cap and today's spending, or as an admin everyone's",
      answer: DailyCaps,
    },
    'PATCH caps': { roles: ADMINS, summary: 'Set or lift daily caps', body: CapChanges, answer: DailyCaps },
  }),
  ...tagged('Always allow', {
    'POST conversations/:id/allow-rules': {
      roles: GRANTEES,
      summary: "Allow an approval's command or host, now and from now on, as the controller",
      body: closed({ approval: Id, intentDigest: Digest, scope: AllowScope }, { title: 'AllowRuleToMake' }),
      answer: AllowRule,
    },
    'GET allow-rules': {
      roles: GRANTEES,
      summary:
        'List the rules of your conversations and workspaces, or of one conversation and its workspace',
      query: optional({ conversation: Id }),
      answer: itemsOf(AllowRule),
    },
    'DELETE allow-rules/:id': {
      roles: GRANTEES,
      summary: 'Revoke a rule. Connections that it let through are closed',
      answer: AllowRule,
    },
  }),

  ...tagged('Grants', {
    'POST conversations/:id/grants': {
      roles: GRANTEES,
      summary: "Grant access, as the creator or an admin. It replaces the actor's earlier grant",
      body: closed(
        {
          actor: ActorId,
          capabilities: Type.Array(oneOf(...CAPABILITIES), { uniqueItems: true }),
          expiresAt: Expiry,
          reason: Type.Optional(
            described(text(500), 'For the audit log. An admin who grants themselves access must give it.'),
          ),
        },
        { title: 'GrantToIssue' },
      ),
      answer: Grant,
    },
    'GET conversations/:id/grants': {
      roles: GRANTEES,
      summary: 'List the active grants, as the creator or an admin. That of the creator is first',
      answer: itemsOf(Grant),
    },
    'DELETE conversations/:id/grants/:grant': {
      roles: GRANTEES,
      summary: 'Revoke a grant, as the creator or an admin. Its sockets get nothing more',
      answer: Grant,
    },
  }),
};
