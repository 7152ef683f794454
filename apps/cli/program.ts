import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { acceptLogCommand } from './commands/accept-log.js';
import { attachCommand } from './commands/attach.js';
import { auditCommand } from './commands/audit.js';
import { backupCommand, restoreCommand } from './commands/backup.js';
import { compactCommand } from './commands/compact.js';
import { continueCommand } from './commands/continue.js';
import { devicesCommand } from './commands/devices.js';
import { diffCommand } from './commands/diff.js';
import { doctorCommand } from './commands/doctor.js';
import { drainCommand } from './commands/drain.js';
import { executionsCommand } from './commands/executions.js';
import { hostCommand } from './commands/host.js';
import { hostsCommand } from './commands/hosts.js';
import { importCommand } from './commands/import.js';
import { inboxCommand } from './commands/inbox.js';
import { inviteCommand } from './commands/invite.js';
import { loginCommand, logoutCommand } from './commands/login.js';
import { lsCommand } from './commands/ls.js';
import { migrateCommand } from './commands/migrate.js';
import { newCommand } from './commands/new.js';
import { outlineCommand } from './commands/outline.js';
import { policyCommand } from './commands/policy.js';
import { rebuildCommand } from './commands/rebuild.js';
import { resumeCommand } from './commands/resume.js';
import { runCommand } from './commands/run.js';
import { searchCommand } from './commands/search.js';
import { seatsCommand } from './commands/seats.js';
import { sendCommand } from './commands/send.js';
import { serveCommand } from './commands/serve.js';
import { stopCommand } from './commands/stop.js';
import { taskCommand } from './commands/task.js';
import { usageCommand } from './commands/usage.js';
import { webhooksCommand } from './commands/webhooks.js';
import { withholdCommand } from './commands/withhold.js';
import { workerCommand } from './commands/worker.js';
import { worktreeCommand } from './commands/worktree.js';
import { unattended } from './unattended.js';

export function decklogProgram(): Command {
  return (
    new Command('decklog')
      .description('Run coding agents as a team, on a durable log.')
      .version(manifest.version)
      // So that `--version` after a command's name is that command's to take or refuse.
      .enablePositionalOptions()
      .addCommand(unattended(serveCommand()))
      .addCommand(unattended(hostCommand()))
      .addCommand(hostsCommand())
      .addCommand(seatsCommand())
      .addCommand(newCommand())
      .addCommand(lsCommand())
      .addCommand(inboxCommand())
      .addCommand(attachCommand())
      .addCommand(sendCommand())
      .addCommand(stopCommand())
      .addCommand(resumeCommand())
      .addCommand(policyCommand())
      .addCommand(compactCommand())
      .addCommand(diffCommand())
      .addCommand(worktreeCommand())
      .addCommand(importCommand())
      .addCommand(outlineCommand())
      .addCommand(continueCommand())
      .addCommand(taskCommand())
      .addCommand(unattended(workerCommand()))
      .addCommand(runCommand())
      .addCommand(executionsCommand())
      .addCommand(searchCommand())
      .addCommand(usageCommand())
      .addCommand(auditCommand())
      .addCommand(withholdCommand())
      .addCommand(inviteCommand())
      .addCommand(devicesCommand())
      .addCommand(webhooksCommand())
      .addCommand(loginCommand())
      .addCommand(logoutCommand())
      .addCommand(doctorCommand())
      .addCommand(drainCommand())
      .addCommand(backupCommand())
      .addCommand(restoreCommand())
      .addCommand(migrateCommand())
      .addCommand(rebuildCommand())
      .addCommand(acceptLogCommand())
  );
}
