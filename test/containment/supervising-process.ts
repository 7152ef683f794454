// A host in miniature, which tests run as another user or kill. It does one step and prints the result.
import { text } from 'node:stream/consumers';
import { openSupervisor } from '../../libs/agent-host/process-tree/open-supervisor.js';

const { options, uid, script, ownFolders, end } = JSON.parse(process.argv[2]);
if (uid !== undefined) {
  // Only now, since the account may be unable to read the sources.
  process.setgroups([]);
  process.setgid(uid);
  process.setuid(uid);
}
const supervisor = await openSupervisor({ ...options, env: process.env });
const result = { isolation: supervisor.isolation };
if (script) {
  const env = {
    PATH: process.env.PATH,
    HOME: '/nonexistent',
    TMPDIR: ownFolders[0],
    HOST_PID: String(process.pid),
  };
  const spec = {
    cohortRef: 'run',
    command: '/bin/sh',
    args: ['-c', script],
    cwd: '/',
    env,
    ownFolders,
    sandbox: {},
  };
  const { stdout, stderr, exited } = await supervisor.launch(spec);
  const [output, , exit] = await Promise.all([text(stdout), text(stderr), exited]);
  Object.assign(result, { output, exit });
}
if (end) Object.assign(result, { evidence: await supervisor.end('run') });
console.log(JSON.stringify(result));
