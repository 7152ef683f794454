// Loaded into a server, which then dies at the step of an erasure that CRASH_AT names.
import Database from 'better-sqlite3';
import process from 'node:process';

const step = process.env.CRASH_AT;
const die = () => process.kill(process.pid, 'SIGKILL');
const statements = Object.getPrototypeOf(new Database(':memory:').prepare('SELECT 1'));
let isErasing = false;

for (const [owner, method] of [
  [statements, 'run'],
  [Database.prototype, 'exec'],
  [Database.prototype, 'pragma'],
]) {
  const original = owner[method];
  owner[method] = function (...args) {
    isErasing ||= args.includes('erasure-ordered');
    // The rewrite has a thread of its own, which is the next to start once the rows are deleted.
    if (isErasing && step === 'VACUUM' && String(args[0]).startsWith('CREATE TRIGGER'))
      process.once('worker', (thread) => thread.once('online', die));
    if (isErasing && step && args.some((arg) => typeof arg === 'string' && arg.startsWith(step))) die();
    return original.apply(this, args);
  };
}

const { backup } = Database.prototype;
Database.prototype.backup = async function (file) {
  let calls = 0;
  const progress = () => (step === 'mid-copy' && ++calls > 2 ? die() : 5);
  await backup.call(this, file, { progress });
  if (step === 'copied') die();
};
