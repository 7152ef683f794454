import { spawnSync } from 'node:child_process';

const works = (script: string): boolean => spawnSync('/bin/sh', ['-c', script]).status === 0;

/** Asks the machine itself, so that a fault in the host's own probe fails the tests and does not skip them. */
export const machineAllows = {
  cgroup: works(
    'test -w "$(findmnt -fnt cgroup2 -o TARGET)$(sed -n s/^0:://p /proc/self/cgroup)/cgroup.procs"',
  ),
  'pid-namespace': works('unshare --user --map-root-user --pid --fork --mount-proc true'),
  subreaper: works('tini -s true'),
};
